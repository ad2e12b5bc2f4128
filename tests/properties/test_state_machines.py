"""Random turns, user edits, restores and restarts.

One machine is checked against a model. The second does things to the tree that no simple model
follows, and is checked against the promises alone. The third adds sessions and expiry to that.
"""

import contextlib
import itertools
import os
import random
import shutil
import tempfile
from collections import Counter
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
from tests.support.project import Project, actions, assert_no_false_alarm, in_process, numbered
from tests.support.trees import FOLDER, Link
from unturn.history.contents import blob_id
from unturn.store.blobs import Blobs
from unturn.workspace.commands import Workspaces
from unturn.worktree import watcher
from unturn.worktree.watcher import Watcher


class Machine(RuleBasedStateMachine):
    """Every restore goes through `restoring`, which checks the promises."""

    seen = Counter()  # noqa: RUF012

    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp(dir=os.environ["HOME"]))
        self.workspaces = Workspaces()
        self.project = Project(self.scratch / "project", self.send)
        self.unique = itertools.count()
        self.turns = 0
        self.replaced = set()

    def send(self, command, options, directory):
        result = in_process(self.workspaces)(command, options, directory)
        if command == "end":
            self.after_end(directory)
        return result

    def after_end(self, directory):
        """The audit is left for the next command, as when that comes at once."""

    def teardown(self):
        assert_no_false_alarm(self.project.root)
        self.workspaces.close()
        shutil.rmtree(self.scratch)
        shutil.rmtree(self.project.store, ignore_errors=True)

    @rule()
    def restart(self):
        self.workspaces.close()

    @rule()
    def gc(self):
        assert self.project.call("gc")["expired"] == []

    def restoring(self, command, options):
        project, before = self.project, self.project.exact()
        with project.touching_only():
            plan = project.send(command, options | {"dryRun": True}, str(project.root))
        with project.touching_only(*(actions(plan) if plan["ok"] else ())):
            assert project.send(command, options, str(project.root)) == plan
        self.seen.update(actions(plan).values() if plan["ok"] else [plan["error"]["code"]])
        self.seen.update(["forced"] if plan.get("forced") else [])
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

    def selection(self, rng):
        older = rng.randint(max(self.turns - 3, 1), self.turns)
        return rng.choice(
            [{}, {}, {"turn": older}, {"turn": older}, {"steps": 2}, {"to": older - 1}]
        )


# Hypothesis picks the rules and a seed for each. Left to itself it prefers choices so simple that
# hardly any restore would have to merge.
RANDOM = st.randoms(use_true_random=True)
PATHS = ["a", "a", "b", "c"]


def edits(rng, most):
    kinds = [*range(1, SLOTS + 1)] * 3 + ["mode", "delete"]
    return [(rng.choice(PATHS), rng.choice(kinds)) for _ in range(rng.randint(0, most))]


class Modelled(Machine):
    def __init__(self):
        super().__init__()
        self.model = Model()

    @initialize(rng=RANDOM)
    def start(self, rng):
        self.model.disk |= self.edit([("a", 1), ("b", 1)], "user")
        self.agent_edits(rng)

    def edit(self, changes, author):
        def slot():
            lines = 1 + (number := next(self.unique)) % 2
            return "".join(f"{author} {number} {line}\n" for line in range(lines))

        files = {}
        for path, what in changes:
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

    @rule(rng=RANDOM)
    def agent_edits(self, rng):
        self.turns += 1
        with self.project.turn():
            self.model.turn(self.edit(edits(rng, 4), self.turns))

    @rule(rng=RANDOM)
    def user_edits(self, rng):
        self.model.disk |= self.edit(edits(rng, 2), "user")

    def travel(self, command, rng):
        choice = self.selection(rng)
        path, force = rng.choice([None] * 4 + PATHS), rng.random() < 0.3
        options = choice | {"force": force, "paths": [path] if path else []}
        slot = None
        if self.model.disk.get(path) and (command == "undo" or "turn" in choice):
            slot = rng.choice([None, *range(1, SLOTS + 1)])
            options["line"] = slot and line_of(self.model.disk[path], slot)
        code = getattr(self.model, command)(**choice, path=path, slot=slot, force=force)
        assert self.restoring(command, options).get("error", {}).get("code") == code
        return code is None

    @rule(rng=RANDOM)
    def a_turn_an_edit_and_an_undo(self, rng):
        self.agent_edits(rng)
        self.user_edits(rng)
        self.undo(rng)

    @rule(rng=RANDOM)
    def undo(self, rng):
        before = self.project.exact(), self.project.states()
        if self.travel("undo", rng) and rng.random() < 0.4:
            self.matches_the_model()
            assert self.model.redo() is None
            assert self.restoring("redo", {})["ok"]
            assert (self.project.exact(), self.project.states()) == before

    @precondition(lambda self: any(self.model.undos))
    @rule(rng=RANDOM)
    def redo(self, rng):
        self.travel("redo", rng)

    @rule(path=st.sampled_from(PATHS))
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


PLACES = ["a", "b", "d", "a/a", "d/a", "d/e", "d/e/a"]
KINDS = ["line"] * 8 + ["move"] * 3 + ["text", "binary", "delete", "folder", "link", "mode"]


class Wild(Machine):
    also_expected = ()

    @initialize(rng=RANDOM)
    def start(self, rng):
        self.project.write({"../outside/a": "outside"})
        for place in ("a", "b", "d/a", "d/e/a"):
            self.act("text", place, "")
        self.agent_acts(rng)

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

    @rule(rng=RANDOM)
    def agent_acts(self, rng):
        self.turns += 1
        with self.project.turn():
            self.user_acts(rng)

    @rule(rng=RANDOM)
    def user_acts(self, rng):
        for _ in range(rng.randint(0, 4)):
            present = sorted(self.project.exact().keys() & PLACES)
            self.act(rng.choice(KINDS), rng.choice(present * 3 + PLACES), rng.choice(PLACES))

    @rule(rng=RANDOM)
    def a_turn_is_undone_exactly(self, rng):
        before = self.project.exact()
        self.agent_acts(rng)
        assert self.restoring("undo", {})["unprotected"] == []
        assert self.project.exact() == before

    def options(self, rng):
        options = self.selection(rng) | rng.choice([{}, {"force": True}, {"markers": True}])
        if rng.random() < 0.3:
            options |= {
                "paths": [rng.choice(PLACES)],
                "line": rng.choice([None, rng.randint(1, 9)]),
            }
        return options

    def travel(self, command, options):
        result = self.restoring(command, options)
        expected = (None, "conflict", f"nothing-to-{command}", "not-text", "outside")
        assert result.get("error", {}).get("code") in (*expected, *self.also_expected), result
        return result["ok"]

    @rule(rng=RANDOM)
    def a_turn_some_acts_and_an_undo(self, rng):
        self.agent_acts(rng)
        self.user_acts(rng)
        self.undo(rng)

    @rule(rng=RANDOM)
    def undo(self, rng):
        before = self.project.exact(), self.project.states()
        if self.travel("undo", self.options(rng)) and rng.random() < 0.4:
            assert self.travel("redo", {})
            assert (self.project.exact(), self.project.states()) == before

    @rule(rng=RANDOM)
    def two_hands_in_one_file_and_an_undo(self, rng):
        self.act("text", place := rng.choice(PLACES), "")
        self.turns += 1
        with self.project.turn():
            self.act("line", place, "")
        for _ in range(rng.randint(1, 4)):
            next(self.unique)  # which picks the line
        self.act("line", place, "")
        self.travel("undo", {})

    @rule(rng=RANDOM)
    def redo(self, rng):
        self.travel("redo", self.options(rng))

    @precondition(lambda self: self.replaced)
    @rule(rng=RANDOM)
    def restore(self, rng):
        path, content = rng.choice(sorted(self.replaced))
        versions = self.project.call("versions", path=path)["versions"]
        number = next(version["id"] for version in versions if version["blob"] == blob_id(content))
        assert self.restoring("restore", {"path": path, "from": number, "force": True})["ok"]
        assert self.project.exact()[path][1] in (content, Link(os.fsdecode(content)))

    @rule(place=st.sampled_from(PLACES))
    def the_history_can_be_read(self, place):
        assert self.project.call("trash")["ok"]
        assert self.project.call("diff")["ok"]
        if isinstance(text := self.project.tree().get(place), str) and text != FOLDER:
            lines = self.project.call("blame", path=place)["lines"]
            assert [line["text"] for line in lines] == text.splitlines()

    @invariant()
    def nothing_outside_changes(self):
        assert trees.read(self.scratch / "outside") == {"a": "outside"}


class WithSessions(Wild):
    also_expected = ("unknown-turn",)

    def some_session(self, rng):
        return rng.choice(self.project.call("sessions")["sessions"])["id"]

    def writing_nothing(self, command, **options):
        with self.project.touching_only():
            return self.project.call(command, **options)

    @rule(rng=RANDOM)
    def change_session(self, rng):
        command = rng.choice(["new", "switch", "fork", "fork"])
        self.writing_nothing(
            command, **{} if command == "new" else {"session": self.some_session(rng)}
        )
        if command == "fork":
            assert self.restoring("redo", {})["error"]["code"] == "nothing-to-redo"

    @rule(rng=RANDOM)
    def export_and_import(self, rng):
        file = str(self.scratch / "session.json")
        options = {"session": self.some_session(rng), "all": rng.random() < 0.3}
        exported = self.project.call("export", output=file, **options)
        assert self.project.call("share", **options)["turns"] == exported["turns"]
        imported = self.writing_nothing("import", file=file)
        self.turns += len(imported["turns"])
        self.travel(rng.choice(["undo", "redo"]), {"session": imported["session"], "force": True})

    @rule(rng=RANDOM)
    def drop(self, rng):
        session, self.replaced = self.some_session(rng), set()
        self.project.call("new")
        expected = self.project.states()
        for number in self.writing_nothing("drop", session=session)["turns"]:
            del expected[number]
        self.gc()
        assert self.project.states() == expected

    @rule()
    def all_expires_but_what_undo_and_redo_need(self):
        def plans():
            commands = [("undo", {}), *(("redo", {"session": name}) for name in names)]
            root = str(self.project.root)
            results = (self.project.send(c, o | {"dryRun": True}, root) for c, o in commands)
            return [(result["ok"], result.get("changed", [])) for result in results]

        names = [each["id"] for each in self.project.call("sessions")["sessions"]]
        before, self.replaced = plans(), set()
        (settings_file := Path(os.environ["UNTURN_HOME"], "config.toml")).write_text(
            "keep_days = 0"
        )
        self.writing_nothing("gc")
        settings_file.unlink()
        assert plans() == before

    @rule(place=st.sampled_from(PLACES))
    def the_history_can_be_read(self, place):
        for turn in self.project.states():
            self.project.call("diff", turn=turn)
        assert all(file["size"] is not None for file in self.project.call("trash")["files"])
        if isinstance(text := self.project.tree().get(place), str) and text != FOLDER:
            assert len(self.project.call("blame", path=place)["lines"]) == len(text.splitlines())
            self.project.call("versions", path=place)


def run(machine):
    # Shrinking would take many minutes of real file work.
    unshrunk = settings(stateful_step_count=30, phases=[Phase.generate])
    machine.seen.clear()
    run_state_machine_as_test(machine, settings=unshrunk)
    print(machine.seen)
    assert all(machine.seen[what] for what in ("merge", "create", "delete", "conflict", "forced"))


@pytest.mark.parametrize("machine", [Modelled, Wild, WithSessions])
def test_state_machine(own_home, machine):
    run(machine)


@pytest.mark.parametrize("machine", [Modelled, Wild])
def test_over_a_lossy_watcher(own_home, monkeypatch, record_figure, machine):
    """It drops a third of its events without a word. In a turn, it also overflows or is late."""
    hear, drain, chance, dropped = Watcher.hear, Watcher.drain, random.Random(1), []

    def lossy(self, path, *more):
        if (luck := chance.random()) < 0.02:
            self.hear_of_loss()
        elif luck < 0.33:
            dropped.append(path)
        else:
            hear(self, path, *more)

    def tardy(self, patience):
        return (
            watcher.Report(late=True)
            if patience and chance.random() < 0.05
            else drain(self, patience)
        )

    def audit(self, directory):
        self.workspaces.settle(directory)

    monkeypatch.setattr(Watcher, "hear", lossy)
    monkeypatch.setattr(Watcher, "drain", tardy)
    monkeypatch.setattr(watcher, "_GRACE", 0.01)
    monkeypatch.setattr(machine, "after_end", audit)
    run(machine)
    assert len(dropped) > 100
    record_figure("events dropped under the state machines", len(dropped))
