"""Turns and versions, listed."""

from unturn.report import sessions, words
from unturn.report.words import Json, Paint, plain

_STYLES = {
    "open": "notable",
    "applied": "good",
    "partial": "notable",
    "undone": "faint",
    "added": "good",
    "modified": "notable",
    "renamed": "notable",
    "deleted": "bad",
}


def begin(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    began = f"Began turn {result['turn']} (session {plain(result['session'])})."
    return [began, *(paint("notable", plain(each)) for each in result.get("repaired", ()))]


def end(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    lines = [_changed_files(result)]
    if uncertain := [*map(plain, result["uncertain"])]:
        lines.append(f"Somebody else may have changed: {words.some(uncertain)}.")
    title = "Unprotected, so undo will not put these back:"
    return lines + words.unprotected(result["unprotected"], title, paint)


def _changed_files(result: Json) -> str:
    changed = words.count(len(result["files"]), "file") if result["files"] else "no files"
    return f"Turn {result['turn']} (session {plain(result['session'])}) changed {changed}."


def log(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    turns = result["turns"]
    where = "all sessions" if result["everywhere"] else f"session {plain(result['session'] or '')}"
    if not turns:
        return [f"No turns to show in {where}." if result["session"] else "No turns yet."]
    rows = [
        [
            ("strong", str(turn["id"])),
            (_STYLES[turn["state"]], turn["state"]),
            ("faint", words.ago(turn["started"])),
            ("faint", plain(turn["session"]) if result["everywhere"] else ""),
            ("faint", plain(turn["agent"])),
            ("", words.excerpt(turn["prompt"], 50)),
            ("faint", _files(turn, 2)),
        ]
        for turn in turns
    ]
    title = f"{'The newest ' if result['more'] else ''}{words.count(len(turns), 'turn')} in {where}"
    more = [paint("faint", "`unturn log -n 0` lists them all.")] if result["more"] else []
    return [title, *words.table(rows, paint), *more]


def _files(turn: Json, most: int) -> str:
    return words.some([*map(words.path_of, turn["files"])], most) or "no files"


def diff(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    counts = result.get("lines", {})
    rows = [
        [
            (_STYLES[file["status"]], file["status"]),
            ("", words.path_of(file)),
            ("", words.line_change(counts.get(file["path"]))),
        ]
        for file in result["files"]
    ]
    return [_changed_files(result), *words.table(rows, paint), *left_out_of_diff(result, paint)]


def left_out_of_diff(result: Json, paint: Paint) -> list[str]:
    return words.unprotected(result["unprotected"], "Also changed, but not shown:", paint)


def status(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    workspace = plain(result["workspace"])
    if not result["store"]:
        return [
            f"No turn has been recorded in {workspace}.",
            "`unturn setup AGENT` connects an agent; `unturn run -- COMMAND` records one now.",
            *_open_files(result, paint),
        ]
    rows = []
    for label, key in (("Undo", "undo"), ("Redo", "redo"), ("Open", "open")):
        for turn in result[key]:
            rows.append([("strong", label), ("", words.turn_title(turn))])
            if "files" in turn:
                rows.append([("", ""), ("faint", _files(turn, 4))])
        if not result[key] and key != "open":
            rows.append([("strong", label), ("faint", "nothing")])
    capture = "by watcher" if result["watching"] else "by scanning"
    if reason := result["scanReason"]:
        capture += f" ({'last scan' if result['watching'] else 'reason'}: {plain(reason)})"
    rows.append([("strong", "Capture"), ("", capture)])
    rows.append([("strong", "Store"), ("", plain(result["store"]))])
    rows.append([("strong", "Size"), ("", sessions.store_size(result))])
    for lapse in result["expired"]:
        when = words.ago(lapse["time"])
        rows.append([("strong", "Expired"), ("", f"{sessions.expired(lapse)}, {when}")])
    return [
        f"Session {plain(result['session'])} in {workspace}",
        *words.table(rows, paint),
        *words.unprotected(result["unprotected"], "Unprotected:", paint),
        *_open_files(result, paint),
    ]


def _open_files(result: Json, paint: Paint) -> list[str]:
    rows = [
        [
            ("notable", "unsaved") if each["unsaved"] else ("faint", "open"),
            ("", plain(each["path"])),
            ("faint", plain(each["editor"])),
        ]
        for each in sorted(result["editors"], key=lambda each: not each["unsaved"])
    ]
    return ["In editors:", *words.shortened(words.table(rows, paint))] if rows else []


def blame(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    lines, turns = result["lines"], result["turns"]
    written = sum(line["turn"] is not None for line in lines)
    width = len(f"turn {turns[-1]['id']}") if turns else 0
    labels = {turn["id"]: paint("notable", f"turn {turn['id']}".ljust(width)) for turn in turns}
    blank, digits = " " * width, len(str(len(lines)))
    return [
        f"Turns wrote {written:,} of {words.count(len(lines), 'line')} in {plain(result['path'])}",
        *(paint("faint", f"  {words.turn_title(turn)}") for turn in turns),
        *(
            f"{labels.get(line['turn'], blank)} {line['line']:{digits}}  "
            + plain(line["text"], "\t")
            for line in lines
        ),
    ]


def _origin(entry: Json) -> list[tuple[str, str]]:
    by = {
        None: "as first seen",
        "turn": f"by turn {entry['turn']}",
        "uncertain": f"maybe by turn {entry['turn']}",
        "user": "outside any turn",
    }.get(entry["by"], f"by {entry['by']}")
    return [("", by), ("faint", words.ago(entry["time"]) if entry["time"] else "")]


def versions(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    rows = [
        [
            ("strong", str(version["id"])),
            ("", words.size(version["size"]) if version["kind"] == "file" else version["kind"]),
            ("faint", version["mode"] or ""),
            *_origin(version),
            ("good", "on disk" if version["current"] else ""),
        ]
        for version in result["versions"]
    ]
    return [
        f"{words.count(len(rows), 'version')} of {plain(result['path'])}",
        *words.table(rows, paint),
        paint(
            "faint", f"`unturn restore {words.argument(options['path'])} --from N` brings one back."
        ),
    ]


def trash(command: str, options: Json, result: Json, paint: Paint) -> list[str]:
    rows = [
        [("", plain(file["path"])), ("", words.size(file["size"])), *_origin(file)]
        for file in result["files"]
    ]
    if not rows:
        return ["No deleted files are stored."]
    hint = paint("faint", "`unturn restore PATH` brings one back.")
    return [words.count(len(rows), "deleted file"), *words.table(rows, paint), hint]
