"""Every request, defined once. The command line and the language server are built from this."""

from typing import Any, ClassVar, Literal, NamedTuple


class Option(NamedTuple):
    flags: tuple[str, ...]
    """Empty for a positional argument."""
    metavar: str | None
    help: str
    default: Any
    least: int
    required: bool


def option(
    flags: str,
    metavar: str | None,
    help: str,
    *,
    default: Any = None,
    least: int = 1,
    required: bool = False,
) -> Any:
    """Declare a field. `least` is the smallest number allowed."""
    return Option(tuple(flags.split()), metavar, help, default, least, required)


def wire_name(field: str) -> str:
    first, *rest = field.split("_")
    return first + "".join(word.title() for word in rest)


class Request:
    """Not a dataclass, because importing those would slow every command by half."""

    name: ClassVar[str]
    fields: ClassVar[dict[str, tuple[Any, Option]]]

    def __init_subclass__(cls) -> None:
        cls.name = cls.__name__.lower()
        cls.fields = {key: (kind, getattr(cls, key)) for key, kind in cls.__annotations__.items()}
        for base in cls.__bases__:
            cls.fields |= getattr(base, "fields", {})

    def __init__(self, **values: Any) -> None:
        for field, (_, spec) in self.fields.items():
            setattr(self, field, values.get(field, spec.default))

    def options(self) -> dict[str, Any]:
        return {wire_name(field): getattr(self, field) for field in self.fields}


class _InSession(Request):
    session: str | None = option("--session", "ID", "the session (default: the last active)")


class Begin(Request):
    """Open a turn. When this returns, the files are protected."""

    prompt: str = option("-m --message", "PROMPT", "what the agent was asked", default="")
    agent: str = option("--agent", "NAME", "the agent's name, for the log", default="")
    session: str | None = option("--session", "ID", "the session; an unknown one is created")


class Run(Begin):
    """Run a command as one turn."""

    pid = 0
    """The client's. It is no option."""


class End(_InSession):
    """Close the open turn."""

    reply: str = option("--reply", "TEXT", "what the agent answered", default="")


class Release(Request):
    """Close the turn of a `run`."""

    turn: int = option("", "TURN", "the turn", required=True)
    discard: bool = option("--discard", None, "the command never started", default=False)


class Pulse(Request):
    """Close the turn of a `run --split` if it has been quiet for long enough."""

    turn: int = option("", "TURN", "the run's first turn", required=True)
    gap: float = option("", "SECONDS", "the quiet gap", required=True)


class _Writing(Request):
    dry_run: bool = option(
        "--dry-run", None, "say what would happen; change nothing", default=False
    )
    force: bool = option(
        "--force", None, "on a conflict, store what is there, then overwrite it", default=False
    )


class Travel(_InSession, _Writing):
    """What undo and redo have in common."""

    turn: int | None = option("", "TURN", "this turn alone")
    steps: int | None = option("-n", "N", "N steps, as one restore")
    to: int | None = option("--to", "TURN", "make TURN the newest applied turn (0: none)", least=0)
    paths: list[str] = option("--path", "PATH", "only this file or folder (repeatable)", default=())
    line: int | None = option("--line", "N", "with one --path: only the hunk at line N")
    markers: bool = option(
        "--markers", None, "on a conflict, write conflict markers", default=False
    )


class Undo(Travel):
    """Take back the newest turn, or the one given."""

    newest: bool = option(
        "--newest", None, "with --path: the newest turn that has a change there", default=False
    )


class Redo(Travel):
    """Reverse the latest undo, or apply the given turn again."""


class Restore(_Writing):
    """Bring back a stored version of a file, or a deleted folder."""

    path: str = option("", "PATH", "the file or folder", required=True)
    from_: int | None = option(
        "--from", "VERSION", "as `versions` numbers them (default: the newest that differs)"
    )


class Log(_InSession):
    """List the session's turns, newest first."""

    all: bool = option(
        "--all", None, "every session, and turns dropped by a new prompt", default=False
    )
    paths: list[str] = option(
        "--path", "PATH", "search all sessions for turns that changed this (repeatable)", default=()
    )
    grep: str | None = option("--grep", "TEXT", "search all sessions' prompts and replies")
    brief: bool = option("--brief", None, "with --json: leave out the tool calls", default=False)
    limit: int | None = option(
        "-n", "N", "at most N turns (default: 100; 0 or --all: no limit)", least=0
    )


class Diff(_InSession):
    """Show a turn's changes, as a patch that `git apply` accepts."""

    turn: int | None = option("", "TURN", "the turn (default: the newest)")
    stat: bool = option("--stat", None, "only list the files and count the lines", default=False)


class Blame(Request):
    """Show, for each line of a file, the turn that wrote it."""

    path: str = option("", "PATH", "the file", required=True)


class Versions(Request):
    """List the stored versions of a file."""

    path: str = option("", "PATH", "the file", required=True)


class Trash(Request):
    """List deleted files that can be brought back."""


class Status(_InSession):
    """Show what undo and redo would do, what is unprotected, and the store's size."""


class Sessions(Request):
    """List the workspace's sessions, the last active first."""


class New(Request):
    """Start a session. `run` and `begin` then record in it."""

    title: str = option("", "TITLE", "its title (default: its first prompt)", default="")


class Switch(Request):
    """Make a session the current one. No file changes."""

    session: str = option("", "ID", "the session", required=True)


class Fork(_InSession):
    """Start a session that shares another's history up to a turn. No file changes."""

    turn: int | None = option("", "TURN", "the last shared turn (default: the newest applied)")
    title: str = option("--title", "TITLE", "the new session's title", default="")


class Drop(Request):
    """Forget a session and its turns for good. No file changes."""

    session: str = option("", "ID", "the session", required=True)
    dry_run: bool = option("--dry-run", None, "say what would go; keep it", default=False)


class Share(_InSession):
    """Write a session as one HTML page. Nothing is uploaded."""

    output: str | None = option("-o --output", "FILE", "where to (default: standard output)")
    all: bool = option("--all", None, "undone turns too", default=False)


class Export(Share):
    """Write a session as Markdown, or as JSON that `import` reads."""

    format: Literal["md", "json"] | None = option(
        "--format", "md|json", "default: json if FILE ends in .json, else md"
    )


class Import(Request):
    """Add a session from a JSON export. No file changes."""

    file: str = option("", "FILE", "what `export --format json` wrote", required=True)


class Gc(Request):
    """Expire old history, and give back the space that nothing needs."""


class Editing(Request):
    """An editor has loaded a file, or is about to change it."""

    path: str = option("", "PATH", "the file, as an absolute path", required=True)


class Saved(Editing):
    """An editor has saved a file."""

    text: str | None = option("", "TEXT", "what it saved")


class Glance(Request):
    """Say which recent turn a line belongs to."""

    path: str = option("", "PATH", "the file, as an absolute path", required=True)
    text: str | None = option("", "TEXT", "the editor's text of it")
    line: int = option("", "N", "the line", required=True)
    gaps: bool = option("", None, "lines removed beside it count too", default=False)


class Sides(Request):
    """Give the text of a file before and after a turn."""

    turn: int = option("", "TURN", "the turn", required=True)
    path: str = option("", "PATH", "the file, relative to the workspace", required=True)


class Activity(Request):
    """Say when the workspace last had an active session."""


class Check(Request):
    """Read the whole store, and repair what can be."""


INTERNAL: dict[str, type[Request]] = {
    request.name: request
    for request in (Run, Pulse, Release, Editing, Saved, Glance, Sides, Activity, Check)
}
COMMANDS: dict[str, type[Request]] = {
    request.name: request
    for request in (
        *(Undo, Redo, Begin, End, Log, Diff, Status, Blame, Versions, Trash, Restore),
        *(Sessions, New, Switch, Fork, Drop, Export, Import, Share, Gc),
    )
}
"""What the command line and the language server both offer."""
