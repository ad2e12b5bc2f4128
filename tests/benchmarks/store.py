"""Long histories: their size, what they cost other commands, and exporting them."""

import random
import shutil
import sys

from tests.benchmarks import commands
from tests.benchmarks.clients import CommandLine, LanguageServer, daemon_memory
from tests.benchmarks.measure import Timings, table
from tests.benchmarks.trees import Tree
from tests.support.sandbox import git
from unturn.protocol import client
from unturn.workspace.locate import store_of


class Author:
    """Each turn changes three lines, in each of one to three files."""

    def __init__(self, source, root, most_files=sys.maxsize):
        shutil.copytree(source, root, symlinks=True)
        self.root, self._random = root, random.Random(0)
        self._paths = Tree(root).pick(most_files)

    def turns(self, count, *, commit=False):
        for _ in range(count):
            paths = self._random.sample(self._paths, self._random.randint(1, 3))
            prompt = f"Tidy up {' and '.join(paths)}"
            self._call("begin", prompt=prompt)
            for path in paths:
                lines = (self.root / path).read_bytes().split(b"\n")
                for at in self._random.sample(range(len(lines)), min(len(lines), 3)):
                    lines[at] = self._random.choice(lines) + b" /* %d */" % self._random.randrange(
                        999
                    )
                (self.root / path).write_bytes(b"\n".join(lines))
            self._call("end")
            if commit:
                git(self.root, "commit", "--quiet", "--all", f"--message={prompt}")

    def _call(self, command, **options):
        assert client.call(command, options, str(self.root))["ok"]


def _on_copies(suite):
    return lambda bench: [suite(bench, tree.root) for tree in bench.trees("small")]


def _bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@_on_copies
def size(bench, source):
    rows = []
    for label, most_files in (("All source files", sys.maxsize), ("The same five files", 5)):
        author = Author(source, root := bench.folder(), most_files)
        author.turns(1000, commit=True)
        git(root, "gc", "--quiet")
        packed, timings = _bytes(root / ".git/objects"), Timings()
        shutil.rmtree(root / ".git")  # so that the store borrows nothing
        before = _bytes(store_of(str(root)))
        timings.time("gc", CommandLine(root), "gc")
        after = _bytes(store_of(str(root)))
        sizes = (f"{number / 1000:,.0f}" for number in (packed, before, after))
        rows.append([label, *sizes, f"{after / packed:.2f}x", timings.cell("gc")])
    header = [
        "Edits in",
        "Packed git",
        "Before `gc`",
        "After",
        "Of git (target: at most 2x)",
        "`gc`, ms",
    ]
    table(f"Kilobytes after 1,000 turns among {Tree(source).label}", header, rows)


@_on_copies
def long_history(bench, source):
    faces, timings = {}, Timings(0.05)
    for count in (10, 100, 10_000):
        Author(source, root := bench.folder()).turns(count)
        faces |= {(face.name, count): face(root) for face in (LanguageServer, CommandLine)}
    asked = {"`log -n 10`": ("log", {"limit": 10}), "`log`": ("log", {})}
    asked |= {f"`{name}`": (name, {}) for name in ("status", "undo", "redo")}
    for number in range(21):
        if number == 1:
            timings.samples.clear()  # the first round started the language servers
        for key, face in faces.items():
            for label, (command, options) in asked.items():
                timings.time((label, *key), face, command, **options)
    for face in faces.values():
        face.close()
    rows = [
        [label, name, *(timings.cell((label, name, count)) for count in (10, 100, 10_000))]
        + [timings.ratio((label, name, 10_000), (label, name, 10))]
        for label in asked
        for name in ("LSP", "CLI")
    ]
    header = ["", "", "After 10 turns", "100", "10,000", "10,000 against 10 (target: at most 1.5x)"]
    table("Commands in a long history, with no `gc`", header, rows)
    every = commands.every_command(bench, tree := Tree(root), tree.pick(10), 1)
    commands.show("Every command: LSP / CLI", {"After 10,000 turns": every})


@_on_copies
def exchange(bench, source):
    author, counts, cells = Author(source, bench.folder()), (250, 500, 1000), {}
    file = bench.scratch / "session.json"
    for before, count in zip((0, *counts), counts, strict=False):
        author.turns(count - before)
        for _ in range(3):
            shutil.rmtree(copy := bench.scratch / "copy", ignore_errors=True)
            shutil.rmtree(store_of(str(copy)), ignore_errors=True)
            shutil.copytree(source, copy, symlinks=True)
            for label, root, command, options in [
                ("`export` as Markdown", author.root, "export", {"output": bench.scratch / "s.md"}),
                ("`share`", author.root, "share", {"output": bench.scratch / "s.html"}),
                ("`export` as JSON", author.root, "export", {"output": file}),
                ("`import`", copy, "import", {"file": file}),
            ]:
                timings = cells.setdefault(label, Timings())
                client.stop_daemon()
                CommandLine(root)("status")
                idle = daemon_memory("VmHWM")
                timings.time(count, CommandLine(root), command, **options)
                timings.samples["memory", count].append(daemon_memory("VmHWM") - idle)
    rows = [
        [label, *(f"{each.median(n):,.0f} ms, {each.median(('memory', n)):.0f} MB" for n in counts)]
        + [each.ratio(counts[-1], counts[0])]
        for label, each in cells.items()
    ]
    header = ["", *(f"{count:,} turns" for count in counts), "Time grows by (linear: 4x)"]
    table("Exports and import: time, and what the daemon's memory grows by", header, rows)
