"""`run --split`, around a command that stays."""

import contextlib
import os
import signal
import subprocess

import pytest

from tests.support.project import statuses
from tests.support.sandbox import UNTURN, wait_until
from unturn.protocol import client


@contextlib.contextmanager
def session(project, gap):
    command = [UNTURN, "run", "--split", gap, "--", "sh", "-c", "echo ready; cat"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=project.root, text=True, **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def burst(project, files, states):
    project.write(files)
    wait_until(lambda: project.states() == states)


def test_each_burst_is_a_turn_that_can_be_undone_while_the_agent_waits(project):
    with session(project, "0.3") as process:
        burst(project, {"a": "a"}, {1: "applied"})
        burst(project, {"b": "b"}, {1: "applied", 2: "applied"})
        project.undo("b")
        project.redo("b")
        burst(project, {"c": "c"}, {1: "applied", 2: "applied", 3: "applied"})
        assert "Turn 3 (session s1) changed 1 file" in process.communicate()[1]

    assert [[*statuses(turn)] for turn in project.call("log")["turns"]] == [["c"], ["b"], ["a"]]
    project.write({"mine": ""})
    project.undo("c")


def test_changes_within_the_gap_stay_together(project):
    with session(project, "600") as process:
        project.write({"a": "a"})
        project.undo(fails="busy")
        project.write({"b": "b"})
        process.communicate()

    project.undo("a", "b")


def test_it_goes_on_after_a_restart_and_ends_when_it_is_killed(lone_project):
    project = lone_project
    with session(project, "0.3"):
        burst(project, {"a": "a"}, {1: "applied"})
        client.stop_daemon()
        wait_until(lambda: client.daemon_status()["running"])
        burst(project, {"b": "b"}, {1: "applied", 2: "applied"})
    with session(project, "0.3") as process:
        burst(project, {"c": "c"}, {1: "applied", 2: "applied", 3: "applied"})
        os.kill(process.pid, signal.SIGKILL)
    project.undo("c")
    with project.turn():
        project.write({"d": "d"})

    project.undo("d")


@pytest.mark.parametrize("gap", ["0", "-1", "nan", "soon"])
def test_a_gap_must_be_a_time(project, gap):
    assert (
        "is not a number from"
        in project.cli("run", f"--split={gap}", "--", "true", status=2).stderr
    )
