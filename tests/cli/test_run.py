"""`unturn run`."""

import contextlib
import signal
import subprocess
import sys

import pytest

from tests.support.project import reasons, statuses
from tests.support.sandbox import UNTURN, wait_until
from tests.support.terminal import Terminal
from unturn.protocol import client


@contextlib.contextmanager
def running(project, script="echo 1 > a"):
    """A `run` whose command has carried out `script` and waits for the end of its input."""
    command = [UNTURN, "run", "--", "sh", "-c", f"{script}; echo ready; exec cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=project.root, **pipes) as process:
        assert process.stdout.readline() == b"ready\n"
        yield process


def test_input_output_and_exit_status_pass_through(project):
    script = 'cat > a; echo "$1"; exit 7'
    done = project.cli(
        "run", "-m", "Go", "--", "sh", "-c", script, "-", "--json", input="in", status=7
    )
    assert (done.stdout, done.stderr) == (
        "--json\n",
        "unturn: Turn 1 (session s1) changed 1 file.\n",
    )
    [turn] = project.call("log")["turns"]
    assert (turn["prompt"], turn["agent"], project.tree()) == ("Go", "sh", {"a": "in"})
    project.undo("a")


def test_the_command_runs_in_the_chosen_folder(project):
    project.cli("-C", "project", "run", "touch", "a", cwd="..")
    project.undo("a")


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("no-such-program", "command not found"),
        ("./plain", "not executable"),
        ("./script", "interpreter is missing"),
    ],
)
def test_a_command_that_cannot_start_changes_nothing(project, program, cause):
    project.write({"plain": "", "script": "#!/no/such/shell\n"})
    (project / "script").chmod(0o755)
    project.agent_writes({"a": "1"})
    project.undo("a")
    assert cause in project.cli("run", "--", program, status=1).stderr
    assert project.states() == {1: "undone"}
    project.redo("a")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP], ids=repr)
def test_a_signal_reaches_the_command_and_the_turn_still_ends(project, number):
    with running(project) as process:
        process.send_signal(number)
        assert process.wait(60) == -number
    assert project.states() == {1: "applied"}
    project.undo("a")


def test_the_command_has_the_terminal_and_gets_ctrl_c_once(project):
    script = """
import signal, sys
# Not a handler: one that is due just before `input` blocks would never run.
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", sys.stdin.isatty())
signal.sigwait([signal.SIGINT])
print("interrupted")
print(input(), 1 + len(signal.sigpending()))
"""
    terminal = Terminal(project, "run", "--", sys.executable, "-c", script)
    terminal.wait_for("ready True")
    terminal.type("\x03")
    terminal.wait_for("interrupted")
    terminal.type("times\n")
    assert "times 1" in terminal.finish()
    assert terminal.process.returncode == 0


def test_the_turn_of_a_killed_run_ends_at_once(project):
    with running(project) as process:
        process.kill()
        wait_until(lambda: project.states() == {1: "applied"})
    project.write({"mine": "later"})
    project.undo("a")


def test_undo_refuses_while_the_command_runs(project):
    with running(project):
        project.undo(fails="busy")
    project.undo("a")


def test_two_commands_side_by_side(project):
    with running(project), running(project, "echo 2 > b"):
        pass
    assert reasons(project.undo(fails="conflict")) == {"b": "uncertain"}
    project.undo("a", turn=1, paths=["a"])


def test_a_restart_of_the_daemon_during_the_command(lone_project):
    with running(lone_project) as process:
        client.stop_daemon()
        lone_project.write({"b": "2"})
        lone_project.undo(fails="busy")
    assert process.returncode == 0
    assert statuses(lone_project.call("log")["turns"][0]) == {"a": "added", "b": "added"}
