-- `unturn setup neovim` puts the program's full path here.
return { "unturn" }
