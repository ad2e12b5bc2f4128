"""What an editor waits for."""

import itertools
import random
import shutil
import time

import psutil

from tests.benchmarks.clients import LanguageServer
from tests.benchmarks.measure import Timings, table
from tests.benchmarks.trees import Editor
from unturn.protocol import client
from unturn.workspace.locate import store_of

LINES, KEYSTROKES = 5000, 1000


def hover(root, scratch, size, rounds, pause):
    """One file of real source lines, of which each turn changes three."""
    turns = 1000 if size == "small" else 60  # each takes two scans of the tree
    editor, chance, timings = Editor(root), random.Random(0), Timings(pause / 10)
    sources = ((root / path).read_text(errors="replace").splitlines() for path in editor.pick(100))
    lines = [*itertools.islice(itertools.chain.from_iterable(sources), LINES)]
    shutil.rmtree(store_of(str(root)), ignore_errors=True)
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
    for _ in range(rounds):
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

    daemon, text = psutil.Process(client.daemon_status()["pid"]), path.read_text()
    time.sleep(1)
    before = sum(daemon.cpu_times()[:2])
    for count in range(KEYSTROKES):
        change(text + "x" * count)
    server.request(
        "textDocument/hover",
        {"textDocument": {"uri": "untitled:1"}, "position": {"line": 0, "character": 0}},
    )
    used = (sum(daemon.cpu_times()[:2]) - before) * 1000
    server.close()
    path.unlink()
    rows = [[row, timings.cell(row)] for row in timings.samples]
    rows.append([f"The daemon's processor time over {KEYSTROKES:,} keystrokes", f"{used:.0f}"])
    title = f"A file of {LINES:,} lines and {turns:,} turns, among {editor.files:,} files"
    table(title, ["", "LSP"], rows)
