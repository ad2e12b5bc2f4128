"""Any result as lines of text. The first line can stand alone."""

from unturn.report import agents, history, restores, sessions, words
from unturn.report.words import Json, Paint, plain

_RENDERERS = {
    "undo": restores.travel,
    "redo": restores.travel,
    "restore": restores.restore,
    "begin": history.begin,
    "end": history.end,
    "log": history.log,
    "diff": history.diff,
    "status": history.status,
    "blame": history.blame,
    "versions": history.versions,
    "trash": history.trash,
    "sessions": sessions.listing,
    "new": sessions.made_current,
    "switch": sessions.made_current,
    "fork": sessions.fork,
    "drop": sessions.drop,
    "export": sessions.export,
    "share": sessions.export,
    "import": sessions.imported,
    "gc": sessions.gc,
    "setup": agents.setup,
    "doctor": agents.doctor,
    "daemon": agents.daemon,
    "completion": agents.completion,
}


def render(command: str, options: Json, result: Json, paint: Paint = words.unpainted) -> list[str]:
    if result["ok"]:
        return _RENDERERS[command](command, options, result, paint)
    conflicts = result.get("conflicts", [])
    rows = [[("bad", c["reason"]), ("", plain(f"{c['path']} {c['detail']}"))] for c in conflicts]
    listed = words.shortened(words.table(rows, paint)) if len(rows) > 1 else []
    message, hint = (plain(result["error"][key]) for key in ("message", "hint"))
    return [paint("strong", message), *listed, *([hint] if hint else [])]


def rewound(command: str, result: Json) -> list[str]:
    """For an agent's own `/undo` or `/redo`."""
    lines = render(command, {}, result)
    if result["ok"]:
        return [line for line in lines if not line.startswith("`unturn redo`")]
    settle = f" Settle it with `unturn {command}`, then /{command} again." * ("conflicts" in result)
    return [*lines, f"The conversation stays as it was.{settle}"]


def left_something(command: str, result: Json) -> bool:
    """Whether a restore was done, except for paths that it could not put back."""
    return command in ("undo", "redo", "restore") and result["ok"] and bool(result["unprotected"])
