"""`.unturn.toml` in the workspace, over the user's `config.toml`."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
import platformdirs

from unturn.errors import Failure
from unturn.home import home

_SIZE = re.compile(r"\s*(\d{1,20}(?:\.\d+)?)\s*(?:([kmgt])(i)?)?b?\s*", re.IGNORECASE)
_LARGEST_FILE = 1 << 30


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    include: tuple[str, ...] = (".env", ".env.*")
    exclude: tuple[str, ...] = ()
    max_file_size: Annotated[int, msgspec.Meta(ge=0, le=_LARGEST_FILE)] = 64 << 20
    keep_days: Annotated[int, msgspec.Meta(ge=0)] = 30
    max_store_size: Annotated[int, msgspec.Meta(ge=0)] = 2 << 30


def settings_files(root: str) -> list[Path]:
    user = (
        home() if os.environ.get("UNTURN_HOME") else platformdirs.user_config_dir("unturn", False)
    )
    return [Path(user, "config.toml"), Path(root, ".unturn.toml")]


def load_settings(files: list[Path]) -> Settings:
    """Later files win, key by key."""
    values: dict[str, Any] = {}
    for path in files:
        if path.is_file():
            values |= _read(path)
    return msgspec.convert(values, Settings)


def own_limits(root: str) -> dict[str, int] | None:
    """What the workspace's own file says of retention. None if there is no such file."""
    if not (path := settings_files(root)[-1]).is_file():
        return None
    return {k: v for k, v in _read(path).items() if k in ("keep_days", "max_store_size")}


def _read(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for key in ("max_file_size", "max_store_size"):
            if isinstance(values.get(key), str):
                values[key] = _bytes(key, values[key])
        msgspec.convert(values, Settings)
        for key in {"include", "exclude"} & values.keys():
            values[key] = [_pattern(key, each) for each in values[key]]
    except (OSError, ValueError, RecursionError) as error:
        raise Failure(
            "bad-settings",
            f"Cannot use the settings in {path}: {error}.",
            f"The file is TOML in UTF-8, with the keys {', '.join(Settings.__struct_fields__)}.",
        ) from error
    return values


def _pattern(key: str, text: str) -> str:
    """One that is written as a path would match nothing, and so leave a secret in the store."""
    if re.search(r"\\(?![ !#\[\]])|[\0-\x1f]", text):
        raise ValueError(f"{key} has {text!r}; folders are separated by / on every system")
    return re.sub(r"^(!?)\./", r"\1/", text)


def _bytes(key: str, text: str) -> int:
    if not (match := _SIZE.fullmatch(text)):
        raise ValueError(f'{key} is "{text}", which is not a size such as "64MiB"')
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " kmgt".index((prefix or " ").lower()))
