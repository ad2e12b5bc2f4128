<?xml version="1.0" encoding="UTF-8" ?>
<!--
  Run-menu entries for shortcuts.xml. `unturn setup notepad++` adds them with the program's full path.
  No shell comes between, so `&` and `%` in a path are safe. The "/." keeps a folder that ends in a
  backslash from escaping its quote.
-->
<UserDefinedCommands>
    <Command name="unturn: undo" Ctrl="no" Alt="yes" Shift="yes" Key="90" FolderName="unturn">unturn -C "$(CURRENT_DIRECTORY)/." undo --pause</Command>
    <Command name="unturn: redo" Ctrl="no" Alt="yes" Shift="yes" Key="89" FolderName="unturn">unturn -C "$(CURRENT_DIRECTORY)/." redo --pause</Command>
    <Command name="unturn: undo in this file" Ctrl="no" Alt="yes" Shift="yes" Key="88" FolderName="unturn">unturn -C "$(CURRENT_DIRECTORY)/." undo --newest --path "$(FULL_CURRENT_PATH)" --pause</Command>
    <Command name="unturn: history" Ctrl="no" Alt="yes" Shift="yes" Key="72" FolderName="unturn">unturn -C "$(CURRENT_DIRECTORY)/." log --all -n 25 --pause</Command>
</UserDefinedCommands>
