"""Random turns, user edits, restores and restarts.

One machine is checked against a model. The other does things to the tree that no simple model
follows, and is checked against the promises alone.
"""

import contextlib
import itertools
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.properties.model import SLOTS, Model, line_of, text_of
from tests.support import trees
from tests.support.project import Project, actions, in_process, numbered
from tests.support.trees import FOLDER, Link
from unturn.store.blobs import Blobs, blob_id
from unturn.workspace.commands import Workspaces


class Machine(RuleBasedStateMachine):
    """Every restore goes through `restoring`, which checks the promises."""

    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp(dir=os.environ["HOME"]))
        self.workspaces = Workspaces()
        self.project = Project(self.scratch / "project", in_process(self.workspaces))
        self.unique = itertools.count()
        self.turns = 0
        self.replaced = set()

    def teardown(self):
        self.workspaces.close()
        shutil.rmtree(self.scratch)
        shutil.rmtree(self.project.store, ignore_errors=True)

    @rule()
    def restart(self):
        self.workspaces.close()

    def restoring(self, command, options):
        project, before = self.project, self.project.exact()
        with project.touching_only():
            plan = project.send(command, options | {"dryRun": True}, str(project.root))
        with project.touching_only(*(actions(plan) if plan["ok"] else ())):
            assert project.send(command, options, str(project.root)) == plan
        after = project.exact()
        for path, (_, content) in before.items():
            if content is not None and content != after.get(path, (0, None))[1]:
                data = os.fsencode(content.target) if isinstance(content, Link) else content
                self.replaced.add((path, data))
                self.assert_recoverable(path, data)
        return plan

    def assert_recoverable(self, path, data):
        versions = self.project.call("versions", path=path)["versions"]
        assert blob_id(data) in [version["blob"] for version in versions]
        assert Blobs(self.project.store).read(blob_id(data)) == data

    @precondition(lambda self: self.replaced)
    @rule()
    def everything_ever_replaced_is_still_there(self):
        for path, data in self.replaced:
            self.assert_recoverable(path, data)

    def selection(self, data):
        number = st.integers(1, self.turns)
        choices = {"turn": number, "steps": st.integers(1, 3), "to": st.integers(0, self.turns)}
        key = data.draw(st.sampled_from([None, None, *choices]))
        return {key: data.draw(choices[key])} if key else {}


PATHS = st.sampled_from(["a", "b", "c"])
SLOT = st.integers(1, SLOTS)
EDITS = st.lists(
    st.tuples(PATHS, st.one_of(SLOT, SLOT, st.sampled_from(["mode", "delete"]))), max_size=4
)


class Modelled(Machine):
    def __init__(self):
        super().__init__()
        self.model = Model()

    @initialize(edits=EDITS)
    def start(self, edits):
        self.user_edits([("a", 1), ("b", 1)])
        self.agent_edits(edits)

    def edit(self, edits, author):
        def slot():
            lines = 1 + (number := next(self.unique)) % 2
            return "".join(f"{author} {number} {line}\n" for line in range(lines))

        files = {}
        for path, what in edits:
            file = files.get(path, self.model.disk.get(path))
            if what == "delete":
                file = None
            elif file is None:
                file = (0o644, *(slot() for _ in range(SLOTS)))
            elif what == "mode":
                file = (file[0] ^ 0o111, *file[1:])
            else:
                file = (*file[:what], slot(), *file[what + 1 :])
            files[path] = file
            self.project.write({path: file and text_of(path, file)})
            if file:
                (self.project / path).chmod(file[0])
        return files

    @rule(edits=EDITS)
    def agent_edits(self, edits):
        self.turns += 1
        with self.project.turn():
            self.model.turn(self.edit(edits, self.turns))

    @rule(edits=EDITS)
    def user_edits(self, edits):
        self.model.disk |= self.edit(edits[:2], "user")

    def travel(self, command, data):
        choice = self.selection(data)
        path, force = data.draw(st.none() | PATHS), data.draw(st.booleans())
        options = choice | {"force": force, "paths": [path] if path else []}
        slot = None
        if self.model.disk.get(path) and (command == "undo" or "turn" in choice):
            slot = data.draw(st.none() | SLOT)
            options["line"] = slot and line_of(self.model.disk[path], slot)
        code = getattr(self.model, command)(**choice, path=path, slot=slot, force=force)
        assert self.restoring(command, options).get("error", {}).get("code") == code
        return code is None

    @rule(data=st.data(), and_redo=st.booleans())
    def undo(self, data, and_redo):
        before = self.project.exact(), self.project.states()
        if self.travel("undo", data) and and_redo:
            self.matches_the_model()
            assert self.model.redo() is None
            assert self.restoring("redo", {})["ok"]
            assert (self.project.exact(), self.project.states()) == before

    @precondition(lambda self: any(self.model.undos))
    @rule(data=st.data())
    def redo(self, data):
        self.travel("redo", data)

    @rule(path=PATHS)
    def blame_names_each_author(self, path):
        for line in (
            self.project.call("blame", path=path)["lines"] if self.model.disk.get(path) else ()
        ):
            author = line["text"].split()[0]
            assert author in ("--", str(line["turn"] or "user"))

    @invariant()
    def matches_the_model(self):
        assert self.project.exact() == {
            path: (0o100000 | file[0], text_of(path, file).encode())
            for path, file in self.model.disk.items()
            if file
        }
        assert self.project.states() == {n: turn.state for n, turn in self.model.turns.items()}


PLACES = st.sampled_from(["a", "b", "d", "a/a", "d/a", "d/e", "d/e/a"])
KINDS = [
    "text",
    "line",
    "line",
    "line",
    "binary",
    "delete",
    "folder",
    "link",
    "mode",
    "move",
    "move",
]
ACTS = st.lists(st.tuples(st.sampled_from(KINDS), PLACES, PLACES), max_size=4)


class Wild(Machine):
    @initialize(acts=ACTS)
    def start(self, acts):
        self.project.write({"../outside/a": "outside"})
        self.user_acts([("text", place, "") for place in ("a", "b", "d/a", "d/e/a")])
        self.agent_acts(acts)

    def act(self, kind, place, other):
        project, number = self.project, next(self.unique)
        path = project / place
        if any(above.is_symlink() for p in (place, other) for above in (project / p).parents):
            return
        with contextlib.suppress(OSError):
            if kind == "move":
                project.move(place, other)
            elif kind == "mode" and not path.is_symlink():
                path.chmod(path.stat().st_mode ^ (0o044 if number % 2 else 0o011))
            elif kind == "line" and not path.is_symlink():
                lines = path.read_bytes().splitlines(keepends=True)
                lines[number % 9 : number % 9 + number % 2] = [b"%d\n" % number] * (number % 3)
                path.write_bytes(b"".join(lines))
            elif kind not in ("mode", "line"):
                values = {
                    "text": numbered(9).replace("line", f"file {number}"),
                    "binary": b"\0%d" % number,
                    "folder": FOLDER,
                    "link": Link(str(self.scratch / "outside") if number % 2 else other),
                }
                project.write({place: values.get(kind)})

    @rule(acts=ACTS)
    def agent_acts(self, acts):
        self.turns += 1
        with self.project.turn():
            self.user_acts(acts)

    @rule(acts=ACTS)
    def user_acts(self, acts):
        for act in acts:
            self.act(*act)

    @rule(acts=ACTS)
    def a_turn_is_undone_exactly(self, acts):
        before = self.project.exact()
        self.agent_acts(acts)
        assert self.restoring("undo", {})["unprotected"] == []
        assert self.project.exact() == before

    def options(self, data):
        options = self.selection(data) | data.draw(
            st.sampled_from([{}, {"force": True}, {"markers": True}])
        )
        if place := data.draw(st.none() | PLACES):
            options |= {"paths": [place], "line": data.draw(st.none() | st.integers(1, 9))}
        return options

    def travel(self, command, options):
        result = self.restoring(command, options)
        expected = (None, "conflict", f"nothing-to-{command}", "not-text", "outside")
        assert result.get("error", {}).get("code") in expected, result
        return result["ok"]

    @rule(data=st.data(), and_redo=st.booleans())
    def undo(self, data, and_redo):
        before = self.project.exact(), self.project.states()
        if self.travel("undo", self.options(data)) and and_redo:
            assert self.travel("redo", {})
            assert (self.project.exact(), self.project.states()) == before

    @rule(data=st.data())
    def redo(self, data):
        self.travel("redo", self.options(data))

    @precondition(lambda self: self.replaced)
    @rule(data=st.data())
    def restore(self, data):
        path, content = data.draw(st.sampled_from(sorted(self.replaced)))
        versions = self.project.call("versions", path=path)["versions"]
        number = next(version["id"] for version in versions if version["blob"] == blob_id(content))
        assert self.restoring("restore", {"path": path, "from": number, "force": True})["ok"]
        assert self.project.exact()[path][1] in (content, Link(os.fsdecode(content)))

    @rule(place=PLACES)
    def the_history_can_be_read(self, place):
        assert self.project.call("trash")["ok"]
        assert self.project.call("diff")["ok"]
        if isinstance(text := self.project.tree().get(place), str) and text != FOLDER:
            lines = self.project.call("blame", path=place)["lines"]
            assert [line["text"] for line in lines] == text.splitlines()

    @invariant()
    def nothing_outside_changes(self):
        assert trees.read(self.scratch / "outside") == {"a": "outside"}


@pytest.mark.parametrize("machine", [Modelled, Wild])
def test_state_machine(own_home, machine):
    # Shrinking would take many minutes of real file work.
    unshrunk = settings(stateful_step_count=30, phases=[Phase.generate])
    run_state_machine_as_test(machine, settings=unshrunk)
