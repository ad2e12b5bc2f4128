"""The real Neovim, on a real terminal, after `unturn setup neovim`."""

import json
import re
import subprocess

import pytest

from tests.support.isolation import REPOSITORY, confined
from tests.support.project import numbered, reasons
from tests.support.sandbox import UNTURN, wait_until
from tests.support.screen import Screen

pytestmark = pytest.mark.e2e

FILES = {f"f{number:02}.txt": numbered(30) for number in range(20)}


class Neovim(Screen):
    def __init__(self, program, project, home, *arguments):
        self._remote = [program, "--clean", "--headless", "--server", home / "nvim.socket"]
        settings = "set noautoread undoreload=5"
        command = [program, "--listen", self._remote[-1], "--cmd", settings, *arguments]
        super().__init__(confined(command, home, {}), project.root)
        wait_until(self._remote[-1].exists)

    def value(self, expression):
        """Times out if Neovim is waiting at a prompt."""
        asked = [*self._remote, "--remote-expr", f"json_encode({expression})"]
        return json.loads(subprocess.run(asked, capture_output=True, check=True, timeout=30).stdout)

    def command(self, line):
        self.keys(":")
        self.keys("-l", line)
        self.keys("Enter")

    def buffer(self, name):
        return "".join(f"{line}\n" for line in self.value(f"getbufline('{name}', 1, '$')"))

    def pick(self, label):
        self.wait_for(label, "Type number")
        self.keys(re.findall(rf"(\d+): .*{re.escape(label)}", self.text())[-1], "Enter")

    def assert_never_complained(self):
        self.value("map(getbufinfo(#{bufloaded: 1}), {_, b -> execute('checktime ' .. b.bufnr)})")
        assert not re.search(
            r"\b(W1[1236]|E\d+)\b|rror|eprecated", self.value("execute('messages')")
        )


@pytest.fixture(params=["oldest", "newest"])
def start(request, lone_project, own_home, offline):
    lone_project.write(FILES)
    lone_project.cli("setup", "neovim")
    program = REPOSITORY / ".editors-under-test" / request.param / "bin/nvim"
    return lambda *arguments: Neovim(program, lone_project, own_home, *arguments)


def open_files(project):
    """As the plugin reports them. Their swap files are seen sooner, as Vim's."""
    listed = project.call("status")["editors"]
    return {each["path"]: each["unsaved"] for each in listed if each["editor"] == "Neovim"}


def test_twenty_buffers_follow_undo_and_redo_with_no_prompt(lone_project, start):
    project, edited = lone_project, numbered(30, l2="agent")
    touched = "f00.txt", "f07.txt", "new.txt"
    project.agent_writes(dict.fromkeys(touched, edited), "edit three")
    with start("-c", "silent argdo echo", "-c", "silent first | 20", *FILES, "new.txt") as vim:
        wait_until(lambda: len(open_files(project)) == 21)

        with project.touching_only(*touched):
            vim.command("Unturn undo")
            vim.wait_for("Undid turn 1")
        wait_until(lambda: vim.buffer("f00.txt") == vim.buffer("f07.txt") == numbered(30))
        assert vim.value("line('.')") == 20
        vim.assert_never_complained()

        project.redo(*touched)  # from the shell
        wait_until(lambda: vim.buffer("f00.txt") == vim.buffer("f07.txt") == edited)
        vim.wait_for("Redid turn 1")
        vim.assert_never_complained()

        vim.command("buffer f07.txt")
        vim.keys("u")
        wait_until(lambda: vim.buffer("f07.txt") == numbered(30))
        vim.command("write")
        wait_until(lambda: project.tree().get("f07.txt") == numbered(30))
        vim.assert_never_complained()


def test_an_undo_through_its_own_shell_prompts_no_more(lone_project, start):
    lone_project.agent_writes({"f00.txt": "agent\n", "new.txt": "agent\n"})
    with start("-o", "f00.txt", "new.txt") as vim:
        wait_until(lambda: len(open_files(lone_project)) == 2)

        vim.value(f"system('{UNTURN} undo') .. execute('checktime')")

        wait_until(lambda: vim.buffer("f00.txt") == numbered(30))
        vim.assert_never_complained()
        lone_project.write({"f00.txt": "not by unturn\n"})
        vim.command("checktime")
        vim.wait_for("W11")


def test_unsaved_typing_is_a_conflict_and_can_be_saved_first(lone_project, start):
    project = lone_project
    project.agent_writes({"f01.txt": numbered(30, l2="agent")})
    with start("f01.txt") as vim:
        vim.command("edit f02.txt")
        wait_until(lambda: len(open_files(project)) == 2)
        vim.value("setbufline('f01.txt', 20, 'mine')")  # while it is hidden
        wait_until(lambda: open_files(project)["f01.txt"])
        assert reasons(project.undo(fails="conflict")) == {"f01.txt": "unsaved"}

        vim.command("Unturn undo")
        vim.wait_for("f01.txt has unsaved edits in Neovim", "Show diff", "Force")
        vim.pick("Save and undo")

        wait_until(lambda: project.states() == {1: "undone"})
        wait_until(lambda: vim.buffer("f01.txt") == numbered(30, l20="mine"))
        assert project.tree()["f01.txt"] == numbered(30, l20="mine")
        vim.assert_never_complained()


def test_its_save_during_a_turn_is_the_users(lone_project, start):
    project = lone_project
    with start("f01.txt") as vim:
        with project.turn():
            project.write({"f02.txt": "agent\n"})
            vim.keys("Imine ", "Escape")
            wait_until(lambda: open_files(project) == {"f01.txt": True})
            vim.command("write")
            vim.command("Unturn status")
            vim.wait_for("In editors")

        project.undo("f02.txt")


@pytest.mark.parametrize("quitting", [False, True])
def test_so_is_a_save_in_its_first_or_last_moment(lone_project, start, quitting):
    project = lone_project
    project.call("begin")
    project.write({"f02.txt": "agent\n"})
    with start(*([] if quitting else ["-c", "normal Imine", "-c", "write"]), "f01.txt") as vim:
        wait_until(lambda: open_files(project) == {"f01.txt": False})
        if quitting:
            vim.command("execute 'normal Imine' | wqall")
            wait_until(lambda: not project.call("status")["editors"])
        wait_until(lambda: project.call("log")["turns"][0]["files"][0]["path"] == "f02.txt")

    assert project.tree()["f01.txt"].startswith("mine")
    project.undo("f02.txt")


def test_the_picker_works_with_no_file_open(lone_project, start):
    project = lone_project
    project.agent_writes({"f01.txt": "one\n"}, "the first prompt")
    project.agent_writes({"caf\udce9": b"caf\xe9\n"}, "the second prompt")
    with start() as vim:
        vim.command("Unturn")
        vim.wait_for("the second prompt")
        vim.pick("the first prompt")
        vim.wait_for("diff --git a/f01.txt")
        vim.pick("Undo this turn")
        wait_until(lambda: project.states() == {1: "undone", 2: "applied"})

        vim.command("Unturn diff 2")
        vim.wait_for("+caf?")
        vim.command("Unturn log --grep second")
        vim.wait_for("1 turn in all sessions")
        vim.command("Unturn undo --froce")
        vim.wait_for("unrecognized arguments: --froce")


def test_hunks_mappings_and_code_actions(lone_project, start):
    project = lone_project
    project.agent_writes({"f01.txt": numbered(30, l2="a", l12="b", l22="c")}, "three hunks")
    project.agent_writes({"f02.txt": "later\n"})
    with start("-c", "nmap H <Plug>(unturn-undo-hunk)", "f01.txt") as vim:
        vim.keys("12GH")
        wait_until(lambda: vim.buffer("f01.txt") == numbered(30, l2="a", l22="c"))
        assert vim.value("maparg('K')") == ""

        vim.keys("2G")
        vim.command("lua vim.lsp.buf.code_action()")
        vim.pick("Undo this hunk of turn 1")
        wait_until(lambda: vim.buffer("f01.txt") == numbered(30, l22="c"))

        if vim.value("has('nvim-0.11')"):
            vim.command("22 | lua vim.lsp.buf.hover()")
            vim.wait_for('Written by turn 1 (session s1, just now): "three hunks"')
        vim.command("Unturn undo-file")
        wait_until(lambda: project.states() == {1: "undone", 2: "applied"})
        vim.assert_never_complained()


def test_sessions(lone_project, start):
    project = lone_project
    project.agent_writes({"f01.txt": "new\n"}, "the first prompt")
    with start("f01.txt") as vim:
        vim.command("Unturn export -o out.json")
        vim.wait_for("Wrote 1 turn of session s1")
        vim.command("Unturn new Another idea")
        vim.wait_for('Started session s2 "Another idea"')
        vim.command("Unturn import out.json")
        vim.wait_for("Imported session s3")
        vim.command("Unturn sessions")
        vim.pick("imported")
        vim.pick("Read it")
        vim.wait_for("## Turn 2")
        vim.command("Unturn sessions")
        vim.pick("Another idea")
        vim.pick("Drop it")
        vim.pick("Drop it for good")
        wait_until(lambda: len(project.call("sessions")["sessions"]) == 2)
        vim.command("Unturn fork 1")
        vim.wait_for("a fork of s1 at turn 1")
        vim.assert_never_complained()


def test_completion_help_health_and_removal(lone_project, own_home, start):
    with start() as vim:
        assert vim.value("getcompletion('Unturn undo-', 'cmdline')") == ["undo-file", "undo-hunk"]
        assert vim.value("getcompletion('Unturn redo --f', 'cmdline')") == ["--force"]
        assert vim.value("getcompletion('Unturn undo --path f19', 'cmdline')") == ["f19.txt"]
        vim.command("help unturn-mappings")
        vim.wait_for("No key is mapped for you")
        vim.command("checkhealth unturn")
        vim.wait_for("OK unturn 0.", "No agent is connected")

    lone_project.cli("setup", "neovim", "--remove")
    assert not (own_home / ".local/share/nvim/site/pack/unturn").exists()
