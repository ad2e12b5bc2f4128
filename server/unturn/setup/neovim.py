"""Install the Neovim plugin as a package, which Neovim loads by itself."""

import os
from collections.abc import Sequence
from pathlib import Path

from unturn.setup.files import Contents, client

LEFT_TO_DO = "Restart Neovim. With lazy.nvim, which skips packages, see `:help unturn-install`."
_PROGRAM = "lua/unturn/program.lua"


def folder() -> Path:
    name = os.environ.get("NVIM_APPNAME") or "nvim"
    usual = Path(os.environ["LOCALAPPDATA"]) if os.name == "nt" else Path.home() / ".local/share"
    data = Path(os.environ.get("XDG_DATA_HOME") or usual, name + "-data" * (os.name == "nt"))
    return data.absolute() / "site/pack/unturn"


def contents(program: Sequence[str] | None) -> Contents:
    """The package is all ours, so what an earlier version put there goes."""
    plugin, source = folder() / "start/unturn", client("neovim")
    files: dict[Path, bytes | None] = {}
    if not plugin.is_symlink():
        files = {path: None for path in plugin.rglob("*") if path.is_file()}
    if program:
        shipped = (path for path in sorted(source.glob("*/**/*")) if path.is_file())
        files |= {plugin / path.relative_to(source): path.read_bytes() for path in shipped}
        files[plugin / _PROGRAM] = f"return {{ {', '.join(map(_lua, program))} }}\n".encode()
    return files


def _lua(text: str) -> str:
    plain = (
        chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03}" for b in os.fsencode(text)
    )
    return f'"{"".join(plain)}"'
