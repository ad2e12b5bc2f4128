"""A session in another copy of the project, and files that cannot be trusted."""

import json
import shutil
import sys

import pytest

from tests.support.agent import Agent
from tests.support.project import Project, numbered, reasons
from tests.support.trees import FOLDER, Link
from unturn.history.contents import blob_id

START = {"a.py": numbered(30), "gone": "x", "caf\udce9": b"caf\xe9\r\n"}
FIRST = {"a.py": numbered(30, l2="one"), "gone": None, "new/bin": b"\0\xff", "empty": FOLDER}
SECOND = {"a.py": numbered(30, l2="one", l9="two"), "link": Link("a.py"), "caf\udce9": b"\xe9"}


@pytest.fixture
def copy(tmp_path):
    yield Project(tmp_path / "elsewhere" / "copy")
    shutil.rmtree(tmp_path / "elsewhere", ignore_errors=True)


@pytest.fixture
def exported(project, tmp_path):
    project.write(START)
    for files, prompt in ((FIRST, "first \udce9"), ({}, "a question"), (SECOND, "second")):
        project.agent_writes(files, prompt, agent="claude")
    return project.call("export", output=str(tmp_path / "session.json"))["output"]


def take_in(copy, file, **options):
    with copy.touching_only():
        return copy.call("import", file=str(file), **options)


def test_a_copy_that_has_the_turns_can_undo_and_redo_them(project, copy, exported):
    for files in (START, FIRST, SECOND):
        copy.write(files)
    with copy.touching_only():
        assert copy.cli("import", exported).stdout.splitlines() == [
            'Imported session s1 "first \\xe9", as turns 1-3. No file changed.',
            "The files have turns 1-3. Go back: `unturn undo --session s1`",
        ]
    assert copy.call("log")["turns"] == project.call("log")["turns"]
    assert copy.call("blame", path="a.py")["lines"] == project.call("blame", path="a.py")["lines"]
    copy.undo(*SECOND)
    copy.undo(*FIRST, to=0)
    assert copy.tree() == START
    copy.redo(*FIRST, *SECOND, steps=2)
    assert copy.exact() == project.exact()


def test_a_copy_that_lacks_the_turns_can_redo_them(project, copy, exported):
    copy.write(START)
    assert take_in(copy, exported)["toRedo"] == [1, 2, 3]
    copy.call("gc")
    copy.redo(*FIRST)
    copy.redo()
    copy.redo(*SECOND)
    assert copy.exact() == project.exact()
    assert copy.call("blame", path="a.py")["lines"] == project.call("blame", path="a.py")["lines"]
    copy.undo(*FIRST, *SECOND, to=0)
    assert copy.tree() == START


def test_a_copy_with_its_own_edits_history_and_umask(copy, exported):
    copy.write(START | FIRST)
    copy.agent_writes({"a.py": numbered(30, l2="one", l25="mine")})
    for path in ("a.py", "new/bin"):
        (copy / path).chmod(0o664)
    result = take_in(copy, exported)
    assert (result["session"], result["applied"], result["toRedo"]) == ("s2", [2, 3], [4])
    assert copy.call("log")["session"] == "s1"
    copy.redo(*SECOND, session="s2")
    copy.undo(*FIRST, *SECOND, session="s2", to=0)
    assert copy.tree() == START | {"a.py": numbered(30, l25="mine")}
    assert copy.mode("a.py") == 0o664


def test_what_the_export_left_out_is_named_and_never_touched(project, copy, tmp_path):
    project.write({".env": "KEY=abc123xyz789\n"})
    agent = Agent(project)
    with agent.turn():
        agent.shell({".env": "KEY=other456abc\n", "pasted": "k = 'other456abc'", "a": "1"})
    project.call("export", output=str(tmp_path / "s.json"))
    copy.write({".env": "theirs", "pasted": "k = 1", "a": "1"})
    assert take_in(copy, tmp_path / "s.json")["leftOut"] == [".env", "pasted"]
    assert copy.call("log")["turns"][0]["tools"][0]["name"] == "Bash"
    assert reasons(copy.undo("a"), "unprotected") == {"pasted": "not-exported"}


def test_undone_turns_travel_with_all(project, copy, tmp_path):
    for name in "ab":
        project.agent_writes({name: "1"})
        project.undo(name)
    project.call("export", all=True, output=str(tmp_path / "s.json"))
    take_in(copy, tmp_path / "s.json")
    assert copy.states() == {1: "undone", 2: "undone"}
    copy.redo("a", turn=1)


def document(path="a", after=None, text="x"):
    key = blob_id(text.encode())
    side = {"kind": "file", "mode": 0o644, "blob": key} | (after or {})
    turn = {"id": 1, "agent": "", "prompt": "", "reply": "", "state": "applied", "tools": []}
    turn |= {"started": "2026-01-01T00:00:00Z", "leftOut": []}
    changes = [{"path": name, "before": None, "after": side} for name in ("fine", path)]
    return {
        "format": "unturn-session",
        "version": 1,
        "session": {"id": "s1", "title": "", "project": ""},
        "leftOut": {},
        "turns": [turn | {"changes": changes}],
        "blobs": {key: {"text": text}},
    }


BAD_PATHS = {
    "is absolute": ["/etc/passwd", "C:/x", "c:\\x", "\\\\host\\share"],
    "climbs out": ["../x", "a/../../x", "a\\..\\..\\x", ".."],
    "enters .git": [".git/config", "sub/.GIT/x", ".git", "git~1/x", ".git./x", ".g\u200cit/x"],
    "names no file": ["a//b", "./a", "a/", "a/.. /b"],
    "not a file's name": ["", "a\0b", "a/" * 3000 + "b"],
}
if sys.platform != "win32":
    BAD_PATHS["not a file's name"] += ["\ud800", "\udcc3\udca9"]
BAD = [(json.dumps(document(path)), cause) for cause, paths in BAD_PATHS.items() for path in paths]
BAD += [
    (json.dumps(document()).replace('"x"', '"y"'), "does not match its hash"),
    (json.dumps(document() | {"blobs": {}}), "is missing"),
    (json.dumps(document())[:-20], "cut short"),
    ("", "cut short"),
    ("[" * 100_000, "not JSON"),
    ("# Markdown", "not JSON"),
    ("[]", "not an export"),
    (json.dumps(document() | {"version": 2, "turns": 1}), "unknown version 2"),
    (json.dumps(document() | {"version": True}), "unknown version"),
    (json.dumps(document(after={"kind": "git"})), "kind"),
    (json.dumps(document(after={"mode": -1})), "mode"),
    (json.dumps(document(after={"kind": "folder"})), "is a folder with a blob"),
    (json.dumps(document(after={"blob": ""})), "is a file with no blob"),
    (json.dumps(document(after={"kind": "link"}, text="a\0")), "link to no path"),
    (json.dumps(document()).replace("2026", "9999"), "cannot have begun"),
]


@pytest.mark.parametrize(("text", "cause"), BAD, ids=range(len(BAD)))
def test_a_bad_file_is_refused_whole(project, tmp_path, text, cause):
    (file := tmp_path / "bad.json").write_text(text)
    assert cause in take_in(project, file, fails="bad-import")["error"]["message"]
    assert not project.store.exists()


@pytest.mark.posix
def test_what_is_no_file_or_too_large_is_refused_at_once(project, tmp_path):
    with (huge := tmp_path / "huge.json").open("w") as file:
        file.truncate(2 << 30)
    assert "1 GiB" in take_in(project, huge, fails="bad-import")["error"]["message"]
    take_in(project, tmp_path, fails="bad-import")
    take_in(project, tmp_path / "missing", fails="io")
    assert "a pipe" in project.cli("import", "/dev/stdin", input="{}", status=1).stderr


def test_it_cannot_reach_a_store_inside_the_workspace(lone_project, tmp_path, monkeypatch):
    monkeypatch.setenv("UNTURN_HOME", str(lone_project / "state"))
    (file := tmp_path / "s.json").write_text(json.dumps(document("state/config.toml")))
    assert "own files" in lone_project.cli("import", file, status=1).stderr


@pytest.mark.posix
def test_a_bom_and_crlf_do_no_harm_and_setuid_is_dropped(project, tmp_path):
    text = json.dumps(document(after={"mode": 0o6755}), indent=1).replace("\n", "\r\n")
    (file := tmp_path / "s.json").write_text(f"\ufeff{text}\r\n\r\n")
    take_in(project, file)
    project.redo("a", "fine")
    assert project.mode("a") == 0o755


@pytest.mark.parametrize("target", ["..", ".git"])
@pytest.mark.posix
def test_an_imported_link_leads_no_write_elsewhere(project, tmp_path, target):
    project.commit()
    linking, writing = document("door", {"kind": "link"}, target), document("door/planted")
    linking["turns"][0]["changes"][:1] = []
    linking["turns"] += writing["turns"]
    linking["blobs"] |= writing["blobs"]
    (file := tmp_path / "s.json").write_text(json.dumps(linking))
    take_in(project, file)
    project.redo(steps=2, fails="conflict")
    project.redo("door")
    project.redo(fails="conflict")
    project.redo("door", "door/planted", "fine", force=True)
    assert project.tree() == {"door/planted": "x", "fine": "x"}
