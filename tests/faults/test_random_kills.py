"""The real daemon, killed at random moments in a long history."""

import json
import os
import random
import signal
import threading
import time
from collections import Counter

import pytest

from tests.faults.scenes import do, settled
from tests.support import sandbox
from tests.support.trees import FOLDER, Link
from unturn.protocol import client


class Trial:
    def __init__(self, project, seed):
        self.project, self.chance = project, random.Random(seed)
        self.daemon = sandbox.start_daemon()
        self.trees = {0: project.exact()}
        """After each turn."""
        self.mine = {}
        self.took = {}
        self.kills = Counter()

    def risk(self, command, **options):
        """Half of the time the daemon dies: in the command, or in the work that follows it."""
        project, doomed = self.project, command in self.took and self.chance.random() < 0.5
        if doomed:
            span = self.took[command] + self.chance.choice([0, 0, 0, 0.06])
            kill = self.daemon.pid, signal.SIGKILL
            (timer := threading.Timer(self.chance.uniform(0, span), os.kill, kill)).start()
        began = time.monotonic()
        result = project.send(command, options, str(project.root))
        if not doomed:
            self.took[command] = time.monotonic() - began
            assert result["ok"], result
            return True
        timer.join()
        self.daemon.wait()
        assert result["ok"] or result["error"]["code"] == "daemon", result
        self.kills["in a command" if not result["ok"] else "around one"] += 1
        # A client that found it dead has started another.
        client.stop_daemon()
        self.daemon = sandbox.start_daemon()
        if command not in ("begin", "end"):
            project.write({"mine": str(self.kills.total())})
            self.mine = {"mine": project.exact()["mine"]}
        return result["ok"]

    def states(self):
        return {
            t["id"]: t["state"] for t in do(self.project, "log", session="s1", limit=20)["turns"]
        }

    def check(self):
        states = self.states()
        assert {*states.values()} <= {"applied", "undone"}
        newest = max((n for n, state in states.items() if state == "applied"), default=0)
        expected = {path: each for path, each in self.trees[newest].items() if path != "mine"}
        assert self.project.exact() == expected | self.mine
        return states

    def turn(self):
        project, chance = self.project, self.chance
        while not self.risk("begin", session="s1"):
            self.note_turns()
        self.note_turns()
        for _ in range(chance.choice([1, 5, 20, 200])):
            folder = f"d{chance.randrange(4)}"
            text = "".join(f"{chance.random()}\n" for _ in range(chance.choice([1, 50])))
            value = chance.choice([text] * 6 + [None, None, FOLDER, Link("elsewhere")])
            project.write({f"{folder}/{chance.randrange(60)}": value})
        if chance.random() < 0.2:
            project.write({folder: None})
        tree, number = project.exact(), max(self.states())
        if not self.risk("end", session="s1") and self.states()[number] == "open":
            do(project, "end", session="s1")
        self.trees[number] = tree

    def note_turns(self):
        """A `begin` that was cut short may have opened one."""
        if do(self.project, "sessions")["sessions"]:
            self.trees |= {
                n: self.project.exact() for n in self.states().keys() - self.trees.keys()
            }

    def step(self):
        project, states = self.project, self.check()
        choices = ["turn"] * 3 + ["gc", "import"]
        choices += ["undo"] * 4 * ([*states.values()].count("applied") > 3)
        choices += ["redo"] * 3 * bool(do(project, "status", session="s1")["redo"])
        match self.chance.choice(choices):
            case "turn":
                self.turn()
            case "gc":
                self.risk("gc")
            case "import":
                file = project.root.with_name("export.json")
                if not file.exists():
                    do(project, "export", output=str(file), session="s1")
                self.risk("import", file=str(file))
                for session in do(project, "sessions")["sessions"]:
                    if session["imported"]:
                        assert session["turns"] == len(json.loads(file.read_text())["turns"])
                        do(project, "drop", session=session["id"])
            case command:
                steps = self.chance.choice([1, 1, 2]) if command == "undo" else 1
                done = self.risk(command, session="s1", steps=steps)
                assert self.check() != states or not done


@pytest.mark.parametrize(
    "kills",
    [pytest.param(30, marks=pytest.mark.faults), pytest.param(1000, marks=pytest.mark.endurance)],
)
def test_random_kills(lone_project, record_figure, kills):
    trial = Trial(lone_project, seed=kills)
    trial.turn()
    while trial.kills.total() < kills:
        trial.step()
    trial.check()
    settled(lone_project)
    do(lone_project, "undo", session="s1", to=0)
    assert lone_project.exact() == trial.mine
    for moment, count in trial.kills.items():
        record_figure(f"random kills {moment}", count)
