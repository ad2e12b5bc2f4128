"""Each function measures one thing beside its peer, interleaved, and prints a table."""

import contextlib
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.clients import CommandLine, LanguageServer, ShadowGit
from tests.benchmarks.measure import Timings, table
from tests.benchmarks.trees import Editor
from tests.support.sandbox import git
from unturn.protocol import client
from unturn.workspace.locate import store_of

OPERATIONS = ["No change", "Snapshot of ten", "Undo plus redo"]
TARGETS = {"small": (1, 2, 1), "medium": (5, 4, 2), "large": (50, 20, 6)}
FACES = ("LSP", "CLI")


@contextlib.contextmanager
def faces(root):
    both = [LanguageServer(root), CommandLine(root)]
    both[0]("begin")
    both[0]("end")
    yield both
    for face in both:
        face.close()


def turns(root, scratch, size, rounds, pause):
    editor, shadow = Editor(root), ShadowGit(root, scratch / f"shadow-{size}")
    with faces(root) as both:
        for timings in (Timings(pause), Timings()):
            for _ in range(rounds):
                paths = editor.pick(10)
                _shadow_round(timings, shadow, editor, paths)
                for face in both:
                    _our_round(timings, face, editor, paths)
            for name in ("git", *FACES):
                timings.add_up((name, OPERATIONS[2]), (name, "undo"), (name, "redo"))
            targets = [f"{target}x" for target in TARGETS[size]] + ["0.33x"]
            rows = [
                [operation, timings.cell(("git", operation))]
                + [timings.cell((name, operation)) for name in FACES]
                + [timings.ratio(("git", operation), (name, operation)) for name in FACES]
                + [target]
                for operation, target in zip([*OPERATIONS, "`begin`"], targets, strict=True)
            ]
            how = f"{timings.pause} s between operations" if timings.pause else "back to back"
            header = ["", "Shadow git", *FACES, "LSP is faster by", "CLI is faster by", "Target"]
            table(f"{editor.files:,} files, {how}", header, rows)


def _shadow_round(timings, shadow, editor, paths):
    shadow.snapshot()
    before = timings.time(("git", OPERATIONS[0]), shadow.snapshot)
    timings.samples["git", "`begin`"] = timings.samples["git", OPERATIONS[0]]
    timings.rest()
    editor.edit(paths)
    after = timings.time(("git", OPERATIONS[1]), shadow.snapshot, rested=True)
    timings.time(("git", "undo"), shadow.undo, before, paths)
    timings.time(("git", "redo"), shadow.redo, after, paths)


def _our_round(timings, face, editor, paths):
    def contents():
        return [(editor.root / path).read_bytes() for path in paths]

    face("begin")
    timings.time((face.name, OPERATIONS[0]), face, "end")
    timings.time((face.name, "`begin`"), face, "begin")
    timings.rest()
    before = contents()
    editor.edit(paths)
    timings.time((face.name, OPERATIONS[1]), face, "end", rested=True)
    after = contents()
    timings.time((face.name, "undo"), face, "undo")
    assert contents() == before
    timings.time((face.name, "redo"), face, "redo")
    assert contents() == after


def merged_undo(root, scratch, size, rounds, pause):
    editor, timings = Editor(root), Timings(pause)
    with faces(root) as both:
        for _ in range(rounds):
            paths = editor.pick(10)
            for face, kind in ((face, kind) for face in both for kind in ("plain", "merged")):
                face("begin")
                editor.edit(paths)
                face("end")
                editor.edit(paths if kind == "merged" else [], at_top=True)
                timings.time((face.name, kind), face, "undo")
    rows = [
        [name, timings.cell((name, "plain")), timings.cell((name, "merged"))]
        + [timings.ratio((name, "merged"), (name, "plain"))]
        for name in FACES
    ]
    header = ["", "Plain", "All ten merged", "Costs (target: at most 2x)"]
    table(f"Undo of ten files, among {editor.files:,}", header, rows)


def blame(source, scratch, size, rounds, pause):
    root, rng, timings = scratch / f"blame-{size}", random.Random(0), Timings(pause)
    root.mkdir()
    texts = [(source / path).read_bytes() for path in Editor(source).pick(100)]
    lines = b"".join(texts).splitlines(keepends=True)[:5000]
    git(root, "init", "--quiet")

    def commit():
        (root / "file").write_bytes(b"".join(lines))
        git(root, "add", "file")
        git(root, "commit", "--quiet", "--message=edit")

    commit()
    with faces(root) as both:
        for turn in range(200):
            both[0]("begin")
            for at in rng.sample(range(len(lines)), 3):
                lines[at] = b"turn %d wrote %d\n" % (turn, at)
            commit()
            both[0]("end")
        git(root, "repack", "-adq")
        for _ in range(rounds):
            timings.time("git", git, root, "blame", "file")
            for face in both:
                timings.time(face.name, face, "blame", path="file")
    rows = [
        [name, timings.cell("git"), timings.cell(name), timings.ratio("git", name)]
        for name in FACES
    ]
    header = ["", "`git blame`", "`blame`", "Faster by (target: 1x)"]
    table(f"Blame of {len(lines):,} lines that 200 turns changed", header, rows)


def commands(root, scratch, size, rounds, pause):
    editor, timings = Editor(root), Timings(pause / 4)
    paths = editor.pick(10)
    asked = {
        "log": {"limit": 20},
        "status": {},
        "diff": {},
        "versions": {"path": paths[0]},
        "trash": {},
        "restore": {"path": paths[0]},
        "undo": {"paths": paths[1:2], "line": 1},
        "redo": {},
        "sessions": {},
        "export": {"output": str(scratch / "session.md")},
        "gc": {},
    }
    with faces(root) as both:
        both[0]("begin")
        editor.edit(paths, at_top=True)
        both[0]("end")
        both[0]("status")
        for _ in range(rounds):
            timings.time("python", subprocess.run, [sys.executable, "-c", "pass"])
            for face in both:
                for command, options in asked.items():
                    timings.time((face.name, command), face, command, **options)
    rows = [
        ["`undo --line`" if command == "undo" else f"`{command}`"]
        + [timings.cell((name, command)) for name in FACES]
        + [timings.ratio(("CLI", command), "python")]
        for command in asked
    ]
    header = ["", *FACES, f"CLI against `python -c pass`, {timings.median('python'):.1f}"]
    table(f"Other commands, {editor.files:,} files", header, rows)


def first_capture(root, scratch, size, rounds, pause):
    timings, begin, rows = Timings(pause), CommandLine(root), []
    # Read, not just measured, so that every contender finds the files in memory.
    files = (path for path in root.rglob("*") if ".git" not in path.parts and path.is_file())
    tree = sum(len(path.read_bytes()) for path in files)

    def capture(name):
        client.stop_daemon()
        shutil.rmtree(store_of(str(root)), ignore_errors=True)
        timings.time(name, begin, "begin")
        begin("end")
        begin("status")
        own = (path.stat() for path in store_of(str(root)).rglob("*"))
        disk = sum(status.st_blocks * 512 for status in own if status.st_nlink == 1)
        rows.append([name, timings.cell(name), f"{disk / tree:.1%}", _resident()])

    capture("Git checkout")
    os.rename(root / ".git", aside := root.with_name(f"{root.name}.git"))
    try:
        capture("Plain folder")
        git(scratch, "init", "--quiet", "--bare", empty := scratch / f"empty-{size}")
        timings.time("git", git, root, "--git-dir", empty, "--work-tree", root, "add", "--all")
    finally:
        os.rename(aside, root / ".git")
    client.stop_daemon()
    rows.append(["`git add -A` into an empty store", timings.cell("git"), "", ""])
    header = ["", "One run, daemon start included", "New disk", "Daemon's memory"]
    table(f"First capture of {Editor(root).files:,} files", header, rows)


def _resident():
    status = Path(f"/proc/{client.daemon_status()['pid']}/status").read_text()
    return f"{int(status.partition('VmRSS:')[2].split()[0]) * 1024 // 10**6} MB"


def big_turn(root, scratch, size, rounds, pause):
    editor, timings = Editor(root), Timings(pause * 2)
    shadow, paths = ShadowGit(root, scratch / f"shadow-big-{size}"), editor.pick(10_000)
    with faces(root) as (face, _):
        face("begin")
        editor.edit(paths)
        timings.time(("LSP", "Snapshot"), face, "end")
        timings.time(("LSP", "Undo"), face, "undo")
        timings.rest()
    client.stop_daemon()
    before = shadow.snapshot()
    editor.edit(paths)
    timings.time(("git", "Snapshot"), shadow.snapshot)
    timings.time(("git", "Undo"), shadow.undo, before, paths)
    rows = [
        [what, timings.cell(("git", what)), timings.cell(("LSP", what))]
        + [timings.ratio(("git", what), ("LSP", what))]
        for what in ("Snapshot", "Undo")
    ]
    header = ["One run", "Shadow git", "LSP", "Faster by (target: 1x)"]
    table(f"A turn that changes {len(paths):,} of {editor.files:,} files", header, rows)
