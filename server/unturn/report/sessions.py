"""Sessions, their exports, and the store."""

from unturn.report import words
from unturn.report.words import Json, Paint, plain


def listing(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    rows = [
        [
            ("good", "*" if each["id"] == result["session"] else ""),
            ("strong", plain(each["id"])),
            ("faint", words.ago(each["active"])),
            ("faint", plain(each["agent"])),
            ("", _counts(each)),
            ("", words.excerpt(each["title"], 50)),
            ("faint", _origin(each, result["current"])),
        ]
        for each in result["sessions"]
    ]
    if not rows:
        return ["No sessions yet."]
    title = f"{words.count(len(rows), 'session')} in {plain(result['workspace'])}"
    return [title, *words.table(rows, paint), paint("faint", "* is the last active.")]


def _counts(session: Json) -> str:
    undone = f" ({session['undone']:,} undone)" if session["undone"] else ""
    turns, files = words.count(session["turns"], "turn"), words.count(session["files"], "file")
    return f"{turns}{undone}, {files}" if session["turns"] else "no turns"


def _origin(session: Json, current: str | None) -> str:
    notes = [
        "current" * (session["id"] == current),
        f"fork of {plain(session['forkedFrom'])}" if session["forkedFrom"] else "",
        "imported" * session["imported"],
    ]
    return ", ".join(filter(None, notes))


def _named(result: Json) -> str:
    title = f' "{words.excerpt(result["title"])}"' if result["title"].strip() else ""
    return f"session {plain(result['session'])}{title}"


def made_current(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    return [f"{'Started' if command == 'new' else 'Switched to'} {_named(result)}."]


def fork(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    source, turn = plain(result["from"]), result["turn"]
    at = f"at turn {turn}" if turn else "before its first turn"
    line = f"Started {_named(result)}, a fork of {source} {at}."
    if not (later := result["stillApplied"]):
        return [line]
    undo = f"unturn undo --session {words.argument(result['from'])} --to {turn}"
    return [
        f"{line} The files still have {words.numbers(later)}.",
        paint("faint", f"`{undo}` takes {'that' if len(later) == 1 else 'those'} back."),
    ]


def drop(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    verb = "Would drop" if options.get("dryRun") else "Dropped"
    turns = f" and its {words.numbers(result['turns'])}" if result["turns"] else ""
    lines = [f"{verb} {_named(result)}{turns}."]
    if kept := result["keptByForks"]:
        lines.append(f"Kept for its forks: {words.numbers(kept)}.")
    if not options.get("dryRun"):
        lines.append(paint("faint", "No file changed. `unturn gc` erases it from the store now."))
    return lines


def export(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    left_out = result["leftOut"]
    what = f"{words.count(len(result['turns']), 'turn')} of session {plain(result['session'])}"
    where = f" to {plain(result['output'])}" if "output" in result else ""
    files = [
        f"{plain(each['path'])}: {words.LEFT_OUT[each['reason']]}" for each in left_out["files"]
    ]
    general = words.also_left_out(
        left_out["undoneTurns"], left_out["maskedValues"], left_out["always"]
    )
    return [
        f"Wrote {what}{where}.",
        paint("notable", "Left out:"),
        *words.shortened([f"  {line}" for line in files]),
        *(f"  {line}" for line in general),
    ]


def imported(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    turns = f", as {words.numbers(result['turns'])}" if result["turns"] else ", with no turns"
    lines = [f"Imported {_named(result)}{turns}. No file changed."]
    session = f"--session {result['session']}"
    if applied := result["applied"]:
        lines.append(f"The files have {words.numbers(applied)}. Go back: `unturn undo {session}`")
    if absent := result["toRedo"]:
        steps = f" -n {len(absent)}" * (len(absent) > 1)
        lines.append(
            f"The files lack {words.numbers(absent)}. Apply: `unturn redo {session}{steps}`"
        )
    if left_out := result["leftOut"]:
        lines.append(f"The export left out: {words.some([*map(plain, left_out)])}.")
    return lines


def gc(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    line = f"No turn has been recorded in {plain(result['workspace'])}."
    if result["store"]:
        line = f"Freed {words.size(result['freed'])}. The store takes {store_size(result)}."
    cleared = [f"Cleared the store of {plain(root)}, which is gone." for root in result["cleared"]]
    return [line, *(f"Expired {expired(each)}." for each in result["expired"]), *cleared]


def store_size(result: Json) -> str:
    linked = f", and shares {words.size(result['linkedSize'])} with git"
    return words.size(result["storeSize"]) + linked * bool(result["linkedSize"])


def expired(lapse: Json) -> str:
    why = "with a damaged journal" if lapse["reason"] == "damage" else f"by {lapse['reason']}"
    return f"{words.numbers(lapse['turns'])}, {why}"
