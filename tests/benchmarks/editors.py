"""What an editor waits for."""

import itertools
import random
import time

from tests.benchmarks.clients import LanguageServer, daemon_time
from tests.benchmarks.measure import Timings, table

LINES, KEYSTROKES = 5000, 1000


def hover(bench):
    columns = {}
    for tree in bench.trees("small", "large"):
        turns = 1000 if tree.root.name == "small" else 30  # each takes two scans of the tree
        columns[f"{tree.label}, {turns:,} turns"] = _hover(tree, turns)
    rows = [
        [row, *(cells[row] for cells in columns.values())] for row in next(iter(columns.values()))
    ]
    table(f"In a file of {LINES:,} lines", ["", *columns], rows)


def _hover(tree, turns):
    """One file of real source lines, of which each turn changes three."""
    root, chance, timings = tree.root, random.Random(0), Timings(tree.pause / 10)
    sources = ((root / path).read_text(errors="replace").splitlines() for path in tree.pick(100))
    lines = [*itertools.islice(itertools.chain.from_iterable(sources), LINES)]
    server, path = LanguageServer(root), root / "long.c"
    document = {"uri": path.as_uri(), "version": 1}

    def turn():
        server("begin", prompt="Change three lines")
        for line in (changed := chance.sample(range(LINES), 3)):
            lines[line] += " /* edited */"
        path.write_text("\n".join(lines))
        server("end")
        return changed[0]

    def change(text):
        changes = [{"text": text}]
        server.notify(
            "textDocument/didChange", {"textDocument": document, "contentChanges": changes}
        )

    def ask(row, method, line, *, answered, **options):
        at = {"line": line, "character": 0}
        params = {"textDocument": document, "position": at}
        if method == "codeAction":
            params |= {"range": {"start": at, "end": at}, "context": {"diagnostics": []}}
        result = timings.time(row, server.request, f"textDocument/{method}", params, **options)
        assert result or not answered, row

    for _ in range(turns):
        turn()
    opened = document | {"languageId": "c", "text": path.read_text()}
    server.notify("textDocument/didOpen", {"textDocument": opened})
    for _ in range(tree.rounds):
        line = turn()
        change(path.read_text())
        time.sleep(0.05)
        ask("Hover just after a turn, during its audit", "hover", line, answered=True, rested=True)
        server("status")
        ask("Hover", "hover", line, answered=True)
        ask("Code actions", "codeAction", line, answered=True)
        ask("Code actions, on any line", "codeAction", chance.randrange(LINES), answered=False)
        change("typed\n" + path.read_text())
        ask("Hover, with unsaved edits", "hover", line + 1, answered=True)
        change(path.read_text())

    text = path.read_text()
    time.sleep(1)
    before = daemon_time()
    for count in range(KEYSTROKES):
        change(text + "x" * count)
    server.request(
        "textDocument/hover",
        {"textDocument": {"uri": "untitled:1"}, "position": {"line": 0, "character": 0}},
    )
    used = daemon_time() - before
    server.close()
    path.unlink()
    cells = {row: timings.cell(row) for row in timings.samples}
    return cells | {f"The daemon's processor time over {KEYSTROKES:,} keystrokes": f"{used:.0f}"}
