"""What an undo, a redo or a `restore` did."""

import re

from unturn.report import words
from unturn.report.words import Json, Paint, plain

_VERBS = {
    "modify": ("good", "restored", "restore"),
    "merge": ("notable", "merged", "merge"),
    "create": ("good", "restored", "restore"),
    "delete": ("bad", "removed", "remove"),
}


def travel(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    turns, dry_run = result["details"], options.get("dryRun")
    verb = f"Would {command}" if dry_run else {"undo": "Undid", "redo": "Redid"}[command]
    part = "part of " if any(turn["state"] == "partial" for turn in turns) else ""
    if len(turns) == 1:
        lines = [paint("strong", f"{verb} {part}{words.turn_title(turns[0])}")]
    else:
        numbers = words.some([str(turn["id"]) for turn in turns], 6)
        lines = [
            paint("strong", f"{verb} {part}turns {numbers} (session {plain(result['session'])})")
        ]
    if all(turn["empty"] for turn in turns) and not result["unprotected"]:
        lines.append(f"  {'This turn' if len(turns) == 1 else 'They'} changed no files.")
    elif not result["changed"] and not result["unprotected"]:
        lines.append("  No file needed to change.")
    lines += _outcome(result, bool(dry_run), paint)
    if command == "undo":
        lines += _lasting(turns)
    if dry_run:
        return [*lines, paint("faint", "Nothing was changed.")]
    if result["marked"]:
        lines.append("Resolve the conflict markers in your editor.")
    if command == "undo":
        also = ", with what was overwritten" if result["forced"] else ""
        lines.append(paint("faint", f"`unturn redo` puts it back{also}."))
    elif result["forced"]:
        lines.append(paint("faint", "`unturn restore PATH` brings back what was overwritten."))
    return lines


def restore(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    dry_run, path = bool(options.get("dryRun")), plain(result["path"])
    what = f"version {result['version']} of {path}" if "version" in result else f"{path}/"
    lines = [paint("strong", f"{'Would restore' if dry_run else 'Restored'} {what}")]
    lines += _outcome(result, dry_run, paint) or ["  It is like that already."]
    if dry_run:
        lines.append(paint("faint", "Nothing was changed."))
    elif result["changed"] and result.get("previous"):
        typed = options.get("path") or result["path"]  # unknown if another program asked
        back = f"unturn restore {words.argument(typed)} --from {result['previous']}"
        lines.append(paint("faint", f"`{back}` reverses this."))
    return lines


def _outcome(result: Json, dry_run: bool, paint: Paint) -> list[str]:
    notes = dict.fromkeys(result["forced"], "overwritten by force, and stored")
    notes |= dict.fromkeys(result["marked"], "has conflict markers")
    rows = []
    for change in result["changed"]:
        style, done, planned = _VERBS[change["action"]]
        kept = "the later edit is kept" if change["action"] == "merge" else ""
        rows.append(
            [
                (style, planned if dry_run else done),
                ("", words.path_of(change)),
                ("", words.line_change(result["lines"].get(change["path"]))),
                ("faint", notes.get(change["path"], kept)),
            ]
        )
    lines = words.shortened(words.table(rows, paint))
    if kept_folders := [plain(folder) + "/" for folder in result["kept"]]:
        lines.append(f"Folders that hold other files stay: {words.some(kept_folders)}.")
    return lines + words.unprotected(result["unprotected"], "Could not be put back:", paint)


def left_alone(turns: list[Json]) -> list[str]:
    return sorted({plain(path) for turn in turns for path in turn["leftAlone"]})


def lasting_commands(turns: list[Json]) -> list[str]:
    ran = (command for turn in turns for command in turn["commands"] if not _only_looks(command))
    return [*map(words.excerpt, dict.fromkeys(ran))]


def _lasting(turns: list[Json]) -> list[str]:
    lines = []
    if others := left_alone(turns):
        count = words.count(len(others), "file")
        lines.append(f"Left alone, as somebody else's, changes to {count}: {words.some(others)}.")
    if commands := [f"  $ {command}" for command in lasting_commands(turns)]:
        more = [f"  and {len(commands) - 5:,} more; --json lists them all"] * (len(commands) > 5)
        lines += ["Other effects of these commands remain:", *commands[:5], *more]
    if ignored := sorted({plain(path) for turn in turns for path in turn["ignored"]}):
        lines.append(f"Changes to ignored files stay: {words.some(ignored)}.")
    if moved := sorted({plain(folder) for turn in turns for folder in turn["movedHeads"]}):
        where = "" if moved == ["."] else f" in {words.some(moved)}"
        lines.append(
            f"Git's HEAD was moved{where}: it, the commits and the index stay as they are."
        )
    return lines


def _only_looks(command: str) -> bool:
    """Not worth a mention. When in doubt, it is."""
    looker = r"(ls|cat|head|tail|wc|grep|rg|pwd|cd|echo|sed -n|git (status|diff|log|show))( |$)"
    parts = re.split(r"[|;&\n]+", command)
    simple = not re.search(r"[>`]|[$<]\(", command)
    return simple and all(re.match(looker, part.strip()) for part in parts if part.strip())
