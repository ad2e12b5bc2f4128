"""`unturn setup` and `unturn doctor`."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support import trees
from tests.support.agent import Agent
from tests.support.sandbox import UNTURN

FILES = {
    "claude": (".claude/settings.json", ".claude/settings.json"),
    "codex": (".codex/hooks.json", ".codex/hooks.json"),
    "gemini": (".gemini/settings.json", ".gemini/settings.json"),
    "cursor": (".cursor/hooks.json", ".cursor/hooks.json"),
    "copilot": (".copilot/hooks/unturn.json", ".github/hooks/unturn.json"),
    "opencode": (".config/opencode/opencode.json", ".opencode/opencode.json"),
}
THEIRS = {
    "model": "café \ud83d",
    "snapshot": True,
    "hooks": {
        "Stop": [{"matcher": "", "hooks": [{"type": "command", "command": "say 'done"}]}],
        "stop": [{"command": "./log && unturn hook cursor"}],
        "Unknown": [],
    },
}


def setup(project, *arguments, status=0, **options):
    return json.loads(project.cli("setup", *arguments, "--json", status=status, **options).stdout)


def doctor(project):
    return {a["name"]: a for a in json.loads(project.cli("doctor", "--json").stdout)["agents"]}


@pytest.mark.parametrize("name", FILES)
def test_setup_is_idempotent_and_remove_leaves_nothing(lone_project, own_home, name):
    assert setup(lone_project, name)["changed"]
    assert (own_home / FILES[name][0]).exists()
    before = trees.identities(own_home)
    assert setup(lone_project, name)["changed"] == []
    assert trees.identities(own_home) == before

    assert {each["action"] for each in setup(lone_project, name, "--remove")["changed"]} == {
        "removed"
    }
    assert [path for path in own_home.rglob("*") if path.is_file()] == []
    assert setup(lone_project, name, "--remove")["changed"] == []
    assert lone_project.tree() == {}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("mark", "indent", "newline"), [("", 2, "\n"), ("\ufeff", "\t", "\r\n")])
def test_everything_else_is_kept(lone_project, own_home, name, mark, indent, newline):
    theirs = THEIRS | {"version": 1}
    text = mark + json.dumps(theirs, indent=indent, ensure_ascii=False) + "\n"
    original = text.replace("\n", newline).encode(errors="backslashreplace")
    (real := own_home / "dotfiles.json").write_bytes(original)
    real.chmod(0o600)
    (path := own_home / FILES[name][0]).parent.mkdir(parents=True)
    path.symlink_to(real)

    setup(lone_project, name)
    now = json.loads(real.read_bytes())
    assert now != theirs
    assert now["model"] == theirs["model"]
    assert all(now["hooks"][event][: len(old)] == old for event, old in theirs["hooks"].items())

    setup(lone_project, name, "--remove")
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (original, 0o600)
    assert path.is_symlink()


@pytest.mark.parametrize("name", FILES)
def test_the_projects_settings_hold_no_path_of_this_machine(lone_project, own_home, name):
    lone_project.commit({"sub/a": ""})
    path = {"PATH": f"{Path(UNTURN).parent}:{os.environ['PATH']}"}

    changed = setup(lone_project, name, "--project", cwd="sub", env=os.environ | path)["changed"]

    assert (lone_project / FILES[name][1]).exists()
    assert not (own_home / FILES[name][0]).exists()
    assert not any(UNTURN in Path(each["path"]).read_text() for each in changed)
    assert doctor(lone_project)[name]["connected"]


def test_an_empty_git_folder_above_is_not_the_project(lone_project):
    lone_project.write({".git": trees.FOLDER, "sub/a": ""})
    [changed] = setup(lone_project, "claude", "--project", cwd="sub")["changed"]
    assert Path(changed["path"]).is_relative_to(lone_project / "sub")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  // mine\n  "a": 1\n}', "line 2 column 3"),
        (b'{"a": 1', "line 1 column 8"),
        ('{"a": 1}'.encode("utf-16"), "not plain JSON in UTF-8"),
        (b"[]", "it is not a JSON object"),
        (b'{"hooks": []}', "hooks is not an object"),
        (b'{"hooks": {"Stop": {}}}', "hooks.Stop is not a list"),
    ],
)
def test_a_file_that_cannot_be_used_is_left_alone(lone_project, own_home, content, cause):
    trees.write(own_home, {FILES["claude"][0]: content})

    message = setup(lone_project, "claude", status=1)["error"]["message"]

    assert message.startswith(f"{own_home / FILES['claude'][0]} is left alone")
    assert cause in message
    assert (own_home / FILES["claude"][0]).read_bytes() == content


@pytest.mark.parametrize("path", ["opencode.json", "plugins/unturn.js"])
def test_opencode_gets_all_of_its_files_or_none(lone_project, own_home, path):
    trees.write(own_home, {f".config/opencode/{path}": "// mine"})

    setup(lone_project, "opencode", status=1)

    assert trees.read(own_home) == {f".config/opencode/{path}": "// mine"}


def test_a_moved_program_is_noticed_and_its_hooks_are_replaced(lone_project, own_home, tmp_path):
    (odd := tmp_path / "it's a $place" / "unturn").parent.mkdir()
    odd.symlink_to(UNTURN)
    subprocess.run([odd, "setup", "claude"], check=True)

    def stop_hooks():
        hooks = json.loads((own_home / FILES["claude"][0]).read_text())["hooks"]
        return [entry["command"] for group in hooks["Stop"] for entry in group["hooks"]]

    assert b"names no event" in subprocess.check_output(*stop_hooks(), shell=True, input=b"{}")
    odd.unlink()
    assert f"{odd} is not there" in doctor(lone_project)["claude"]["problems"][-1]

    setup(lone_project, "claude")
    assert stop_hooks() == [f"{UNTURN} hook claude"]


def test_what_setup_and_doctor_say(lone_project, own_home):
    assert lone_project.cli("setup", "codex").stdout.splitlines() == [
        "Connected Codex.",
        f"  created  {own_home}/.codex/hooks.json",
        "unturn now hears 8 events. Other settings are kept.",
        "To do: Start Codex, open /hooks and trust these hooks. Until then it skips them.",
        "Then each prompt is a turn, and `unturn undo` takes it back.",
    ]
    setup(lone_project, "claude")
    Agent(lone_project).prompt()

    assert [line.split() for line in lone_project.cli("doctor").stdout.splitlines()[1:4]] == [
        [
            "claude",
            "connected",
            "last",
            "heard",
            "just",
            "now",
            f"{own_home}/.claude/settings.json",
        ],
        ["codex", "connected", "never", "heard", f"{own_home}/.codex/hooks.json"],
        ["gemini", "not", "connected"],
    ]
