"""Commands to be cut short, each with what must hold afterwards, wherever that happened.

A scene sets the stage, yields its command, is sent the result, and checks.
"""

import contextlib
import json
import os
import shutil
import time

from tests.support.damage import zero_table
from tests.support.project import numbered
from tests.support.trees import FOLDER, Link
from unturn.agents.unheard import stand_in
from unturn.worktree.files import is_own_name

BEFORE = {
    ".gitignore": "*.o\n",
    "edit": "1",
    "gone": "2",
    "swap": "3",
    "tree/deep/file": "4",
    "link": Link("edit"),
    "pkg/x.o": "5",
    "run": "6",
    "shut/in": "7",
    "text": numbered(9),
}


def stage(project):
    project.write(BEFORE)
    (project / "shut").chmod(0o555)
    return project.exact()


def busy(project):
    """One change of each kind."""
    project.write({"edit": "x", "gone": None, "swap": FOLDER, "swap/in": "y", "tree": "z"})
    (project / "shut").chmod(0o755)
    project.write({"link": "w", "new/file": "v", "shut": None, "text": numbered(9, l1="agent")})
    project.move("pkg", "lib")
    (project / "run").chmod(0o755)


def do(project, command, **options):
    """Without the guard around restores, which would double the time of every point."""
    result = project.send(command, options, str(project.root))
    assert result["ok"], result
    assert not result.get("unprotected"), result
    assert "background" not in result, result
    return result


def settled(project):
    """No file of ours is left in the project, and the store needs no repair."""
    checked = do(project, "check")
    assert not [path for path in project.root.rglob("*") if is_own_name(path.name)]
    assert checked["problems"] == checked["repaired"] == []


def later():
    """File times move in ticks. Nobody notices a crash within one."""
    time.sleep(0.012)


def first_capture(project):
    project.commit({"packed": "in a pack of git's"})
    project.git("repack", "-adq")
    stage(project)
    project.write({f"many/{number}": str(number) for number in range(3)})
    before = project.exact()
    result = yield "begin", {}
    assert project.exact() == before
    if not result["ok"]:
        do(project, "begin")
    busy(project)
    project.write({"packed": None, "many": None})
    do(project, "end")
    do(project, "undo")
    assert project.exact() == before
    settled(project)


def end_of_a_turn(project):
    before = stage(project)
    do(project, "begin")
    busy(project)
    after = project.exact()
    result = yield "end", {}
    is_open = project.states() == {1: "open"}
    assert project.exact() == after
    if is_open:
        do(project, "end")
    else:
        assert result["ok"] or result["error"]["code"] == "daemon"
    do(project, "undo")
    assert project.exact() == before
    do(project, "redo")
    assert project.exact() == after
    settled(project)


def end_of_an_agents_command(project):
    def event(name, **fields):
        return {"hook_event_name": name, "session_id": "x", "prompt_id": "p", **fields}

    before, call = stage(project), {"tool_name": "Bash", "tool_use_id": "1"}
    do(project, "hook", **event("UserPromptSubmit", prompt="go"))
    do(project, "hook", **event("PreToolUse", **call))
    busy(project)
    later()
    sent = time.time_ns()
    result = yield "hook", event("PostToolUse", **call)
    if result.get("error", {}).get("code") == "daemon":
        payload = json.dumps(event("PostToolUse", **call)).encode()
        stand_in("claude", payload, str(project.root), sent, "", EOFError())
    do(project, "hook", **event("Stop"))
    # If the command's end could not be recorded at all, its changes are in doubt.
    do(project, "undo", force=result.get("error", {}).get("code") == "told")
    assert project.exact() == before
    settled(project)


def _turn_and_later_edits(project):
    """The files as they are now, and as `undo --force` will leave them."""
    undone = stage(project)
    with project.turn():
        busy(project)
    project.write({"edit": "the only copy", "text": numbered(9, l1="agent", l9="mine")})
    undone["text"] = undone["text"][0], numbered(9, l9="mine").encode()
    return project.exact(), undone


def _all_or_nothing(project, result, applied, undone):
    state = project.states()[1]
    assert project.exact() == {"applied": applied, "undone": undone}[state]
    assert state == "undone" or not result["ok"]
    settled(project)
    if state == "applied":
        do(project, "undo", force=True)
    assert project.exact() == undone
    do(project, "redo")
    assert project.exact() == applied


def undo(project):
    applied, undone = _turn_and_later_edits(project)
    result = yield "undo", {"force": True}
    if not result["ok"] and result["error"]["code"] not in ("daemon", "unfinished"):
        assert project.exact() == applied
    _all_or_nothing(project, result, applied, undone)


def redo(project):
    applied, undone = _turn_and_later_edits(project)
    do(project, "undo", force=True)
    result = yield "redo", {}
    state = project.states()[1]
    assert project.exact() == {"applied": applied, "undone": undone}[state]
    assert state == "applied" or not result["ok"]
    settled(project)


def undo_and_the_user_goes_on(project):
    applied, undone = _turn_and_later_edits(project)
    yield "undo", {"force": True}
    later()
    # One is edited anew, one is put back by hand, and one is not the turn's at all.
    mine = {"text": "all mine", "gone": "2", "other": "mine"}
    if (project / "gone").exists():
        mine["gone"] = "2, and more"
    project.write(mine)
    kept = {path: project.exact()[path] for path in mine}
    state = project.states()[1]
    assert project.exact() == {"applied": applied, "undone": undone}[state] | kept
    settled(project)


DIE_LATE_IN_A_RESTORE = """
import os
replace = os.replace
os.replace = lambda old, new: os._exit(9) if new.endswith("/edit") else replace(old, new)
"""


def recovery(project):
    applied, undone = _turn_and_later_edits(project)
    project.send.stop()
    with type(project.send)(DIE_LATE_IN_A_RESTORE) as doomed:
        assert doomed("undo", {"force": True}, str(project.root))["error"]["code"] == "daemon"
    assert project.exact() not in (applied, undone)
    yield "log", {}
    assert project.states() == {1: "applied"}
    _all_or_nothing(project, {"ok": False}, applied, undone)


def _history(project, turns):
    """The tree before each turn, and after the last."""
    states = [project.exact()]
    for number in range(turns):
        changes = {"text": numbered(40, **{f"l{number + 1}": "changed"}), f"n{number}": "new"}
        project.agent_writes(changes | {f"m/{n}": f"{number} {n}" for n in range(number * 2)})
        states.append(project.exact())
    return states


def importing(project):
    project.write({"text": numbered(40)})
    states = _history(project, 3)
    file = str(project.root.parent / "session.json")
    do(project, "export", output=file)
    do(project, "undo", to=0)
    project.send.stop()
    shutil.rmtree(project.store)
    result = yield "import", {"file": file}
    assert project.exact() == states[0]
    if not do(project, "sessions")["sessions"]:
        assert not result["ok"]
        do(project, "import", file=file)
    assert project.states() == dict.fromkeys((1, 2, 3), "undone")
    for state in states[1:]:
        do(project, "redo", session="s1")
        assert project.exact() == state
    settled(project)


def gc(project):
    project.commit({"text": numbered(40)})
    project.git("repack", "-adq")
    project.agent_writes({"secret": "dropped"}, session="old")
    project.write({"secret": None})
    states = _history(project, 3)
    do(project, "drop", session="old")
    shutil.rmtree(project / ".git")
    yield "gc", {}
    settled(project)
    for state in reversed(states[:-1]):
        do(project, "undo")
        assert project.exact() == state
    do(project, "gc")
    do(project, "redo", steps=3)
    assert project.exact() == states[-1]
    files = (path for path in project.store.rglob("*") if path.is_file())
    left = {path.suffix or path.name for path in files if "journal" not in path.name}
    assert left == {"workspace", ".pack", ".idx"}


def repair(project):
    project.write({"text": numbered(40)})
    states = _history(project, 2)
    do(project, "gc")
    project.send.stop()
    for index in project.store.glob("objects/pack/*.idx"):
        os.truncate(index, 100)
    zero_table(project, "change_by_path")
    yield "check", {}
    assert do(project, "check")["problems"] == []
    do(project, "undo", to=0)
    assert project.exact() == states[0]


SCENES = [
    first_capture,
    end_of_a_turn,
    end_of_an_agents_command,
    undo,
    redo,
    undo_and_the_user_goes_on,
    recovery,
    importing,
    gc,
    repair,
]

SMALL_PACKS = "from unturn.store import blobs; blobs._MOST_LOOSE = 4"
"""So that a few files are enough to fill both kinds of storage."""


def play(scene, project, act):
    """`act` is given the command and its options, and returns the result."""
    steps = scene(project)
    result = act(*next(steps))
    with contextlib.suppress(StopIteration):
        steps.send(result)
