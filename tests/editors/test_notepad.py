"""Notepad++ cannot run here. These are its files, and the commands that it would start."""

import json
import shlex
import shutil
import subprocess
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import pytest

from tests.support import trees
from tests.support.notepad import FILE, check_run_menu
from tests.support.project import Project, reasons
from tests.support.terminal import Terminal

MACRO = '<Macros><Macro name="é" Ctrl="no" Alt="yes" Shift="yes" Key="72">&#x0001;</Macro></Macros>'
THEIRS = '<Command name="Their &amp; own" Ctrl="no" Alt="yes" Shift="no" Key="112">a.exe</Command>'


@pytest.fixture
def settings(own_home):
    (folder := own_home / "AppData/Notepad++").mkdir(parents=True)
    return folder


def setup(project, *arguments, status=0):
    return json.loads(project.cli("setup", "notepad++", *arguments, "--json", status=status).stdout)


def entries(settings):
    text = (settings / "shortcuts.xml").read_bytes().replace(b"&#x0001;", b"")
    found = ElementTree.fromstring(text).findall("UserDefinedCommands/Command")
    return {each.get("name"): each for each in found}


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_the_rest_of_the_file_is_kept(lone_project, settings, mark, newline):
    lines = [
        f'{mark}<?xml version="1.0" encoding="UTF-8" ?>',
        f"<NotepadPlus>{MACRO}<!-- </UserDefinedCommands> -->",
        f"    <UserDefinedCommands>{THEIRS}",
        "    </UserDefinedCommands>",
        "</NotepadPlus>",
    ]
    (path := settings / "shortcuts.xml").write_bytes(original := newline.join(lines).encode())

    assert "Validate shortcuts.xml" in setup(lone_project)["next"][0]
    assert {name: each.get("Key") for name, each in entries(settings).items()} == {
        "Their & own": "112",
        "unturn: undo": "90",
        "unturn: redo": "89",
        "unturn: undo in this file": "88",
        "unturn: history": "0",  # the macro has that shortcut
    }
    path.write_bytes(path.read_bytes().replace(b'Key="90"', b'Key="85"'))
    assert setup(lone_project)["changed"] == []

    setup(lone_project, "--remove")
    assert path.read_bytes() == original


@pytest.mark.parametrize("inside", [None, "", "<UserDefinedCommands />"])
def test_a_file_with_no_entries_yet(lone_project, settings, inside):
    if inside is not None:
        (settings / "shortcuts.xml").write_text(f"<NotepadPlus>{inside}</NotepadPlus>")

    setup(lone_project)
    assert len(entries(settings)) == 4
    setup(lone_project, "--remove")
    assert not (settings / "shortcuts.xml").exists() if inside is None else not entries(settings)


@pytest.mark.parametrize("text", ["<NotepadPlus><Macros></NotepadPlus>", "<Other/>"])
def test_a_file_that_cannot_be_used_is_left_alone(lone_project, settings, text):
    (settings / "shortcuts.xml").write_text(text)

    assert "is left alone" in setup(lone_project, status=1)["error"]["message"]
    assert trees.read(settings) == {"shortcuts.xml": text}


def test_each_entry_does_its_job_and_stays_on_screen(lone_project, settings):
    project = Project(lone_project / "R&D café 100%")
    setup(project)

    def pick(name):
        line = entries(settings)[f"unturn: {name}"].text
        line = line.replace("$(CURRENT_DIRECTORY)", str(project.root))
        line = line.replace("$(FULL_CURRENT_PATH)", str(project / FILE))
        console = Terminal(lone_project, *shlex.split(line)[1:])
        console.wait_for("Press Enter to close this window.")
        assert console.process.poll() is None
        console.type("\n")
        return console.finish()

    check_run_menu(project, pick)


@pytest.mark.posix
def test_an_unsaved_tab_blocks_while_notepad_runs(lone_project, settings, tmp_path):
    project, backup = lone_project, settings / "backup/a@2027"
    project.agent_writes({"R&D é": "1", "clean": "1"})
    tabs = [(project / "R&D é", backup), (project / "clean", ""), ("new 1", backup)]
    files = "".join(
        f"<File filename={quoteattr(str(path))} backupFilePath={quoteattr(str(copy))} />"
        for path, copy in tabs
    )
    session = f"\ufeff<NotepadPlus><Session><subView>{files}</subView></Session></NotepadPlus>"
    trees.write(settings, {"session.xml": session.encode(), "backup/a@2027": "mine"})
    stand_in = shutil.copy(shutil.which("cat"), tmp_path / "notepad++.exe")

    with subprocess.Popen([stand_in], stdin=subprocess.PIPE):
        assert reasons(project.undo(fails="conflict")) == {"R&D é": "unsaved"}
        assert "unsaved  R&D é  Notepad++" in project.cli("status").stdout
        backup.rename(saved := tmp_path / "saved")
        project.undo(dryRun=True)
        saved.rename(backup)
    project.undo("R&D é", "clean")

    (settings / "session.xml").write_text("<NotepadPlus><Sess")
    project.redo("R&D é", "clean")
