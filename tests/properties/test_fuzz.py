"""Real samples, mangled, for each parser of ours. The answer is a result or a clear refusal."""

import copy
import json
import os
import random
import shutil
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.project import Project, assert_no_false_alarm
from tests.support.sandbox import SOAK
from tests.support.trees import FOLDER, Link
from unturn.agents import payloads
from unturn.daemon.hooks import Hooks
from unturn.errors import Failure
from unturn.protocol.wire import HOOK
from unturn.workspace.commands import Workspaces
from unturn.worktree import markers
from unturn.worktree.git import Repositories
from unturn.worktree.rules import Rules
from unturn.worktree.settings import load_settings

SCALE = 30 if SOAK else 1
ODD = [None, True, -1, 0, 2**64, 1e400, 0.5, [], [[]], [None], {}, {"": {}}, "x" * 5000]
ODD += ["", ".", "..", "/", "a/", "a//b", "../outside", ".git/x", "~nobody/x", "C:\\x", "\0"]
ODD += ["\udc80", "\ud800", "\x1b[2J", "a", "d", "d/b", "link", "folder", "0001-01-01T00:00:00Z"]


@pytest.fixture
def chance():
    return random.Random(None if SOAK else 1)


def mangled_bytes(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 4)):
        at, length = chance.randrange(len(data) + 1), chance.choice([0, 1, 1, 4, 50, len(data)])
        elsewhere = data[chance.randrange(len(data) + 1) :][:length]
        data[at : at + length] = chance.choice([chance.randbytes(min(length, 8)), elsewhere, b""])
    return bytes(data)


def mangled_json(document, chance):
    """A value or two become odd ones, or others from the same document, or go."""
    document, places = copy.deepcopy(document), []

    def gather(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            places.append((node, key, node[key]))
            if isinstance(node[key], dict | list):
                gather(node[key])

    gather(document)
    for node, key, _ in chance.sample(places, chance.randint(1, 2)):
        node[key] = copy.deepcopy(chance.choice([chance.choice(ODD), chance.choice(places)[2]]))
        if isinstance(node, dict) and chance.random() < 0.1:
            del node[key]
    return document


def mangled(document, chance):
    if chance.random() < 0.1:
        return mangled_bytes(json.dumps(document).encode(), chance)
    return json.dumps(mangled_json(document, chance)).encode()


def test_hook_payloads(own_home, root, chance, caplog, record_figure):
    """All the way into the journal."""
    workspaces, told = Workspaces(), Counter()
    hooks = Hooks(workspaces)
    Project(root).write({".git/HEAD": ""})
    files = sorted(Path(__file__).parents[1].glob("agents/payloads/*"))
    while told.total() < 2000 * SCALE:
        file = chance.choice(files)
        text = file.read_text().replace("$PROJECT", root.as_posix()).replace("$HOME", "/nowhere")
        for event in map(json.loads, text.splitlines()):
            payload = (
                mangled(event, chance) if chance.random() < 0.5 else json.dumps(event).encode()
            )
            # Whatever becomes of the payload's own folder, no other is captured.
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr("unturn.daemon.hooks.workspace_of", lambda _: str(root))
                head = f"{file.stem.partition('-')[0]}\0{time.time_ns()}\0{root}\0\0".encode()
                answer = hooks.answer(HOOK + head + payload)
            assert not caplog.records, payload
            told[bool(json.loads(answer or "{}").get("systemMessage"))] += 1
    workspaces.close()
    assert min(told[True], told[False]) > 50
    record_figure("fuzzed hook payloads", told.total())


PATCH = """*** Begin Patch
*** Add File: new file.txt
+one
+two
*** Update File: src/a.py
*** Move to: src/b.py
@@ def f():
-old
+new
*** Delete File: gone
*** End Patch
"""


def tool_event(tool, command):
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": tool}
    payload = json.dumps(event | {"tool_input": {"command": command}}).encode()
    return payloads.parse("codex", payload, os.path.abspath("/p"), 1, "")


def test_patch_text(chance, record_figure):
    named = 0
    for _ in range(count := 3000 * SCALE):
        text = mangled_bytes(PATCH.encode(), chance).decode(errors="surrogateescape")
        try:
            event = tool_event("apply_patch", text)
        except Failure as failure:
            assert failure.code == "bad-payload"
            continue
        assert all(map(os.path.isabs, event.paths))
        assert event.role == ("edit" if event.paths else "shell")
        assert len(event.paths) <= text.count("*** ")
        named += bool(event.paths)
    assert named > count / 2
    record_figure("fuzzed patches", count)


@pytest.mark.parametrize(
    "unit", ["a & ", "'", "<", "+\n", "*** Add File: ", " ", "*** Add File: \r"]
)
@pytest.mark.parametrize("tool", ["apply_patch", "Bash"])
def test_no_text_makes_the_patterns_crawl(tool, unit):
    """At these lengths, a search that starts over at each character would take hours."""
    event = tool_event(tool, unit * 500_000 + " wait " + "x" * 2_000_000)
    assert not event.background


@pytest.mark.posix
def test_imports(inner_project, chance, record_figure):
    """What is accepted is then redone and undone, and nothing outside may change."""
    source, outcomes = inner_project, Counter()
    source.write({"a": "1\n", "../outside": "outside"})
    source.agent_writes({"a": "2\n", "d/b": b"\0\xff", "l": Link(".."), "e": FOLDER}, "one")
    source.agent_writes({"a": None, "l": None, "l/outside": "inside"}, "two")
    document, file = json.loads(source.call("export", format="json")["content"]), source / "x.json"
    for number in range(count := 400 * SCALE):
        project = Project(source.root.with_name(f"copy {number}"), source.send)
        project.write({"a": "1\n"})
        file.write_bytes(data := mangled(document, chance))
        result = project.send("import", {"file": str(file)}, str(project.root))
        outcomes[code := result.get("error", {}).get("code")] += 1
        assert code in (None, "bad-import"), (data, result)
        assert project.tree() == {"a": "1\n"}
        assert project.store.exists() == result["ok"]
        for command in ("redo", "redo", "log", "diff", "export", "undo") if result["ok"] else ():
            force = {"force": True} if command.endswith("do") else {}
            done = project.send(command, {"session": "s1"} | force, str(project.root))
            assert done.get("error", {}).get("code") not in ("internal", "damaged", "unfinished")
        assert (source / "../outside").read_text() == "outside"
        assert {*os.listdir(source.root.parent)} == {"outside", "project", project.root.name}
        assert_no_false_alarm(project.root)
        shutil.rmtree(project.root)
        source.send.workspaces.close()
    assert min(outcomes.values()) > count / 20
    record_figure("fuzzed imports", count)


def swap_file(path):
    block = bytearray(b"b0VIM 9.0".ljust(1024, b"\0"))
    block[24:28] = os.getpid().to_bytes(4, "little")
    block[108:1006] = os.fsencode(path).ljust(898, b"\0")
    block[1007] = 0x55
    return bytes(block)


def test_swap_and_lock_files(own_home, root, chance, record_figure):
    samples = {".a.swp": swap_file(root / "a"), ".#a": b"me@here.%d:1" % os.getpid()}
    outcomes = Counter()
    for _ in range(1500 * SCALE):
        for name, sample in samples.items():
            (root / name).write_bytes(mangled_bytes(sample, chance))
            for beside in (True, False):
                found = markers.read_marker(str(root / name), beside=beside)
                assert not found or (os.path.isabs(found.path) and "\0" not in found.path)
                outcomes[bool(found)] += 1
    assert min(outcomes[True], outcomes[False]) > 100
    record_figure("fuzzed swap and lock files", outcomes.total() // 2)


@pytest.mark.parametrize("entries", [3, 10**6], ids=["listed", "too many to list"])
def test_markers_are_found_in_a_folder_of_any_size(root, entries):
    (root / ".a.swo").write_bytes(swap_file(root / "a"))
    (root / ".hidden.swp").write_bytes(swap_file(root / ".hidden"))
    (root / ".#b").write_bytes(b"me@here.%d:1" % os.getpid())
    found = markers.beside(str(root), ["a", ".hidden", "b", "c"], entries)
    assert sorted(os.path.basename(each.path) for each in found) == [".hidden", "a", "b"]


def test_a_swap_file_of_another_name_blocks_in_a_huge_folder(inner_project, monkeypatch):
    monkeypatch.setattr(markers, "_ENTRIES_PER_FILE", 0)
    inner_project.write({"a": "1", ".shortened.swp": swap_file(inner_project / "a")})
    inner_project.agent_writes({"a": "2"})
    assert inner_project.undo(fails="conflict")["conflicts"][0]["reason"] == "unsaved"


def test_notepad_sessions(own_home, root, chance, monkeypatch, record_figure):
    running = SimpleNamespace(info={"name": "notepad++.exe"})
    monkeypatch.setattr(markers.psutil, "process_iter", lambda _: [running])
    (backup := root / "backup").touch()
    tab = f'<File filename="{root}/R&amp;D&#233;" backupFilePath="{backup}" />'
    sample = f'<?xml version="1.0" encoding="UTF-8" ?><NotepadPlus>{tab * 3}</NotepadPlus>'
    (session := own_home / "AppData/Notepad++/session.xml").parent.mkdir(parents=True)
    outcomes = Counter()
    for _ in range(3000 * SCALE):
        session.write_bytes(mangled_bytes(sample.encode(), chance))
        assert all(os.path.isabs(each.path) for each in markers.elsewhere())
        outcomes[bool(markers.elsewhere())] += 1
    assert min(outcomes[True], outcomes[False]) > 100
    record_figure("fuzzed session files", outcomes.total())


def test_settings(root, chance, record_figure):
    sample = b'include = [".env", "a/**/[b-c]"]\nexclude = ["!x"]\nmax_file_size = "1.5MiB"\n'
    outcomes, file = Counter(), root / ".unturn.toml"
    for _ in range(3000 * SCALE):
        file.write_bytes(mangled_bytes(sample, chance))
        try:
            rules = Rules(str(root), load_settings([file]), Repositories(str(root)))
        except Failure as failure:
            assert str(file) in failure.message
            outcomes["refused"] += 1
        else:
            outcomes[rules.verdict("a/b/c", False)] += 1
    assert min(outcomes["refused"], outcomes[None]) > 100
    record_figure("fuzzed settings files", outcomes.total())
