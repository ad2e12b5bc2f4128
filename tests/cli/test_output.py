"""What people and scripts get from the command line."""

import json
import os
import re
import subprocess

import pytest

from tests.support import sandbox
from tests.support.project import numbered
from tests.support.sandbox import UNTURN, imported_by
from tests.support.terminal import Terminal
from unturn.protocol.requests import COMMANDS
from unturn.protocol.wire import RELAYED


def test_undo_and_redo_say_what_happened_and_what_to_do(project):
    project.write({"src/client.py": numbered(5), "src/config.py": numbered(20)})
    project.agent_writes(
        {"src/client.py": numbered(5, l2="a\nb"), "src/config.py": numbered(21), "t.py": "t\n"},
        "Add retries to the client",
        agent="claude",
    )
    project.write({"src/config.py": numbered(21, l1="mine")})
    with project.touching_only("src/client.py", "src/config.py", "t.py"):
        assert project.cli("undo").stdout == (
            'Undid turn 1 (claude in s1, just now): "Add retries to the client"\n'
            "  restored  src/client.py  +1 -2\n"
            "  merged    src/config.py  +0 -1  the later edit is kept\n"
            "  removed   t.py           +0 -1\n"
            "`unturn redo` puts it back.\n"
        )
    with project.touching_only():
        assert project.cli("redo", "--dry-run", "--path", "t.py").stdout == (
            'Would redo part of turn 1 (claude in s1, just now): "Add retries to the client"\n'
            "  restore  t.py  +1 -0\n"
            "Nothing was changed.\n"
        )


def test_a_conflict_exits_3_and_names_the_choices(project):
    project.write({"api.py": numbered(50)})
    project.agent_writes({"api.py": numbered(50, l40="a", l41="b")})
    project.write({"api.py": numbered(50, l40="a", l41="mine")})
    with project.touching_only():
        project.cli("undo", "--dry-run", status=3)
        assert project.cli("undo", status=3).stderr == (
            "Cannot undo turn 1: api.py was edited afterwards, on the same lines (40-41)."
            " Nothing was changed.\n"
            "See it with `unturn diff 1`, or pick: --markers, --force, --path.\n"
        )


def test_what_stays_is_named_and_unprotected_paths_exit_5(project):
    project.commit({".unturn.toml": "max_file_size = 30", ".gitignore": "*.log", "big": "x" * 40})
    with project.turn():
        project.commit({"big": "y" * 40, "a": "1\n", "run.log": "1"})
    with project.touching_only("a"):
        assert project.cli("undo", status=5).stdout == (
            "Undid turn 1 (session s1, just now)\n"
            "  removed  a  +0 -1\n"
            "Could not be put back:\n"
            "  big  larger than max_file_size\n"
            "Changes to ignored files stay: run.log.\n"
            "Git's HEAD was moved: it, the commits and the index stay as they are.\n"
            "`unturn redo` puts it back.\n"
        )


def test_a_turn_that_changed_no_files_says_so(project):
    assert project.cli("begin", "-m", "Explain").stdout == "Began turn 1 (session s1).\n"
    assert project.cli("end", "--reply", "It…").stdout == "Turn 1 (session s1) changed no files.\n"
    with project.touching_only():
        assert "This turn changed no files." in project.cli("undo").stdout
    assert json.loads(project.cli("log", "--json").stdout)["turns"][0]["reply"] == "It…"


def test_listings(project):
    project.write({"a": "1\n2\n", "b": "gone"})
    project.agent_writes({"a": "1\ntwo\n", "b": None}, "Spell it out", agent="codex")
    title = 'turn 1 (codex in s1, just now): "Spell it out"'
    assert {
        command: project.cli(*command.split()).stdout.splitlines()
        for command in ("log", "diff --stat", "blame a", "versions a", "trash")
    } == {
        "log": ["1 turn in session s1", "  1  applied  just now  codex  Spell it out  a, b"],
        "diff --stat": [
            "Turn 1 (session s1) changed 2 files.",
            "  modified  a  +1 -1",
            "  deleted   b  +0 -1",
        ],
        "blame a": ["Turns wrote 1 of 2 lines in a", f"  {title}", "       1  1", "turn 1 2  two"],
        "versions a": [
            "2 versions of a",
            "  2  6 B  0644  by turn 1      just now  on disk",
            "  1  4 B  0644  as first seen",
            "`unturn restore a --from N` brings one back.",
        ],
        "trash": [
            "1 deleted file",
            "  b  4 B  by turn 1  just now",
            "`unturn restore PATH` brings one back.",
        ],
    }
    assert f"Undo     {title}" in project.cli("status").stdout
    with project.touching_only("a"):
        assert "`unturn restore a --from 2` reverses this." in project.cli("restore", "a").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("redo", 4, "no undo to reverse"),
        ("undo 7", 1, "no turn 7"),
        ("diff 7", 1, "no turn 7"),
        ("end", 1, "No turn is open"),
        ("-C nowhere undo", 1, "nowhere does not exist"),
        ("-C a begin", 1, "a is not a folder"),
        ("undo seven", 2, "seven"),
        ("undo -n 0", 2, "at least 1"),
        (f"undo {10**30}", 2, "turn"),
        ("undo 1 -n 2", 2, "only one of"),
        ("undo --force --markers", 2, "only one of"),
        ("undo --line 1", 2, "--path"),
        ("undo --dry", 2, "--dry"),
        ("blame", 2, "PATH"),
        ("frobnicate", 2, "frobnicate"),
    ],
)
def test_failures_name_the_cause_and_change_nothing(project, arguments, status, cause):
    project.agent_writes({"a": "1"})
    with project.touching_only():
        plain = project.cli(*arguments.split(), status=status)
        result = json.loads(project.cli(*arguments.split(), "--json", status=status).stdout)
    assert (plain.stdout, cause in plain.stderr) == ("", True)
    assert (result["ok"], result["error"].keys()) == (False, {"code", "message", "hint"})
    assert cause in result["error"]["message"]
    assert project.states() == {1: "applied"}


def test_names_and_prompts_that_are_not_utf8_survive_json(project):
    project.cli("begin", "-m", "caf\udce9")
    project.write({"caf\udce9": "1"})
    project.cli("end")
    [turn] = json.loads(project.cli("log", "--json").stdout)["turns"]
    assert (turn["prompt"], turn["files"][0]["path"]) == ("caf\udce9", "caf\udce9")
    with project.touching_only("caf\udce9"):
        assert "caf\\xe9" in project.cli("undo", "--path", "caf\udce9").stdout


def test_a_terminal_gets_colour_and_no_foreign_control_character(project, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    nasty = "\x1b]0;title\x07\x9b\u202e"
    project.agent_writes({nasty: f"{nasty}\n"}, nasty, agent=nasty, session=nasty)
    project.call("begin")
    os.mkfifo(project / f"fifo {nasty}")
    project.call("end")
    project.write({nasty: "mine"})
    export = project / f"../{nasty}.json"
    commands = [
        *(["log", "--all"], ["status"], ["sessions"], ["switch", nasty], ["diff"]),
        *(["diff", "2"], ["diff", "--stat"], ["blame", nasty], ["versions", nasty], ["undo"]),
        *(["export"], ["share"], ["export", "--format", "json"], ["export", "-o", export]),
        *(["undo", "--force"], ["trash"], ["restore", nasty], ["redo"], ["import", export]),
        *(["new", nasty], ["fork", "1", "--title", nasty], ["drop", nasty], ["gc"], ["doctor"]),
        *(["run", "-m", nasty, "touch", f"ran {nasty}"], ["run", nasty], ["-C", nasty, "log"]),
        *([nasty], ["log", f"--{nasty}"], ["undo", nasty], ["switch", f"no{nasty}"]),
        *(["blame", f"no{nasty}"], ["import", nasty], ["log", "--all", "--json"]),
    ]
    for command in commands:
        shown = Terminal(project, *command).finish()
        assert re.sub(r"\x1b\[\d+m|\r\n|\t", "", shown).isprintable(), (command, shown)
    assert "\x1b[" in Terminal(project, "log").finish()
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in Terminal(project, "log").finish()


def test_long_work_shows_a_progress_bar_on_a_terminal(lone_project, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    sandbox.start_daemon(code="import unturn.daemon.progress as p; p._SILENT_SECONDS = 0")
    lone_project.agent_writes({"a": "1"})
    lone_project.call("status")  # or else the turn's audit may be what is shown
    with lone_project.touching_only("a"):
        assert re.search("Checking.*━.*0/1.*Undid", Terminal(lone_project, "undo").finish(), re.S)
    with lone_project.touching_only("a"):
        assert lone_project.cli("redo").stderr == ""


@pytest.mark.parametrize("command", [*COMMANDS, "run", "daemon", "lsp"])
def test_help(project, command):
    assert f"\n    {command} " in project.cli("--help").stdout
    assert project.cli(command, "--help").stdout.startswith(f"usage: unturn {command}")


def test_with_a_running_daemon_the_command_line_imports_nothing_slow(project):
    project.agent_writes({"a": "1"})
    assert imported_by("-C", project.root, "log", "-n", 1) == {"_socket"}


def test_otherwise_it_imports_nothing_heavy(project):
    heavy = {"pygls", "pygit2", "rich", "msgspec", "dataclasses", "socket"}
    assert not heavy & imported_by("daemon", "status")


def test_every_command_that_names_no_file_of_the_clients_is_relayed():
    own_files = {"export", "share", "import"}
    assert {*RELAYED} == COMMANDS.keys() - own_files


@pytest.mark.parametrize(
    "line",
    [
        "log",
        "log --json",
        "diff",
        "diff --stat",
        "diff 2",
        "undo --dry-run",
        "redo",
        "blame é",
        "undo --bogus",
        "undo -n x --json",
        "undo 1 -n 2",
        "versions -- -a",
        "log --grep=--json",
    ],
)
def test_a_relayed_line_prints_what_a_local_one_does(project, line):
    project.agent_writes({"é": "1\n", "-a": "\x1b\n"}, "bell \a")
    project.agent_writes({})
    command, *rest = line.split()

    def outcome(*words):
        done = subprocess.run(
            [UNTURN, *words],
            cwd=project.root,
            capture_output=True,
            check=False,
            stdin=subprocess.DEVNULL,
        )
        return done.returncode, done.stdout, done.stderr

    assert outcome(command, *rest) == outcome(command, "--pause", *rest)
