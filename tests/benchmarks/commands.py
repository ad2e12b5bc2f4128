"""Every command, through both interfaces, after turns and in trees of very different shapes."""

import shutil
import subprocess
import sys

from tests.benchmarks.clients import FACES, CommandLine, faces
from tests.benchmarks.measure import Timings, figure, table
from tests.benchmarks.trees import install


def everywhere(bench):
    columns = {}

    def measure(label, tree, paths, rounds=3, **more):
        columns[label] = every_command(bench, tree, paths, rounds, **more)

    for tree in bench.trees("small", "large"):
        measure(tree.label, tree, tree.pick(10))
    for tree in bench.trees("wide"):
        measure("100,000 files in one folder", tree, tree.pick(10))
    for tree in bench.trees("deep"):
        measure("900 folders deep", tree, tree.pick(10))
    for tree in bench.trees("heavy"):
        measure("Two files of 60 MiB changed", tree, ["table.csv", "random.bin"], 1)
    for tree in bench.trees("large"):
        measure("10,000 files changed", tree, tree.pick(10_000), 1)
    for tree in bench.trees("modules"):
        new = tree.root / "node_modules" / "@new"

        def reinstall(new=new):
            shutil.rmtree(new, ignore_errors=True)
            install(new, 400)

        measure("20,000 files installed", tree, tree.pick(10), 1, also=reinstall)
        shutil.rmtree(new)
    show("Every command: LSP / CLI", columns)


def show(title, columns):
    def cell(timings, label):
        keys = ((label, name) for name in FACES)
        return " / ".join(figure(timings.median(k)) if k in timings.samples else "-" for k in keys)

    labels = dict.fromkeys(label for each in columns.values() for label, _ in each.samples)
    rows = [[f"`{label}`", *(cell(each, label) for each in columns.values())] for label in labels]
    table(title, ["", *columns], rows)


def every_command(bench, tree, paths, rounds, also=lambda: None):
    timings, file = Timings(0.04), str(bench.folder())
    with faces(tree.root) as both:
        for face in both * rounds:

            def ask(label, face=face, **options):
                timings.time((label, face.name), face, label.split()[0], **options)
                return both[0]("status")["session"]  # which waits for work in the background

            own = ask("begin")
            tree.edit(paths, at_top=True)
            also()
            timings.time(("end", face.name), face, "end", rested=True)
            both[0]("status")
            for label, options in {
                "status": {},
                "log": {},
                "log --grep": {"grep": "tidy"},
                "log --path": {"paths": paths[:1]},
                "diff": {},
                "diff --stat": {"stat": True},
                "blame": {"path": paths[0]},
                "versions": {"path": paths[0]},
                "trash": {},
                "undo": {},
                "redo": {},
                "undo --line": {"paths": paths[:1], "line": 1},
                "restore": {"path": paths[0]},
                "sessions": {},
                "export": {"output": f"{file}.md"},
                "share": {"output": f"{file}.html"},
                "export --format json": {"output": f"{file}.json"},
            }.items():
                ask(label, **options)
            ask("import", file=f"{file}.json")
            listed = both[0]("sessions")["sessions"]
            ask("drop", session=next(each["id"] for each in listed if each["imported"]))
            ask("fork")
            ask("new")
            ask("switch", session=own)
            ask("gc")
        timings.time(("doctor", "CLI"), CommandLine(tree.root), "doctor")
    for _ in range(10):
        timings.time(("python -c pass", "CLI"), subprocess.run, [sys.executable, "-c", "pass"])
    return timings
