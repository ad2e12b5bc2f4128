"""The packaged extension in the real VS Code: code-server, in Chromium."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.agent import Agent
from tests.support.isolation import REPOSITORY, confined, end
from tests.support.project import numbered, reasons
from tests.support.sandbox import UNTURN, wait_until

pytestmark = [pytest.mark.e2e, pytest.mark.usefixtures("offline")]
expect.set_options(timeout=60_000)

PREFIX = REPOSITORY / ".editors-under-test/newest"
SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "extensions.autoCheckUpdates": False,
    "extensions.autoUpdate": False,
    "files.autoSave": "off",
    "git.enabled": False,
    "window.dialogStyle": "custom",
    "workbench.colorTheme": "Dark Modern",
    "workbench.editor.enablePreview": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
    "workbench.tips.enabled": False,
}
NO_GALLERY = {"EXTENSIONS_GALLERY": "{}"}
PORT = 8080  # in a network of its own


class Code:
    def __init__(self, page):
        self.page = page
        self.dialog = page.locator(".monaco-dialog-box")
        self.view = page.locator(".sidebar").get_by_role("tree")

    def palette(self, title):
        self.quick(f">{title}", title)

    def quick(self, typed, label):
        box = self.page.locator(".quick-input-widget input[type=text]")

        def offered():
            # The list is made when it opens, so a command that is not there yet never appears.
            self.page.keyboard.press("Escape")
            self.page.keyboard.press("F1")
            with contextlib.suppress(AssertionError):
                expect(box).to_be_focused(timeout=3000)
                box.fill(typed)
                expect(self.row(label)).to_be_visible(timeout=3000)
                return True

        wait_until(offered, 90)
        self.row(label).click()

    def row(self, label):
        return self.page.locator(".quick-input-list .monaco-list-row", has_text=label).first

    def open(self, name):
        self.quick(name, Path(name).name)
        expect(self.page.locator(".tab.active")).to_contain_text(Path(name).name)

    def type_at(self, line, text):
        self.page.locator(
            ".editor-instance .view-line", has_text=re.compile(f"^{line}$".replace(" ", r"\s"))
        ).click()
        self.page.keyboard.press("End")
        self.page.keyboard.type(text)

    def shows(self, text, *, but_not=None):
        lines = self.page.locator(".editor-instance .view-lines").last
        expect(lines).to_contain_text(text)
        if but_not:
            expect(lines).not_to_contain_text(but_not)

    def said(self, text):
        expect(self.page.locator(".notifications-toasts")).to_contain_text(text)

    def item(self, text):
        return self.view.get_by_role("treeitem").filter(has_text=text).first

    def inline(self, text, button):
        self.item(text).hover()
        self.item(text).get_by_role("button", name=button).click()

    def picture(self, name):
        """For people to look at, if they ask for it."""
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.screenshot(path=Path(folder, f"{name}.png"))


@pytest.fixture
def start(lone_project, own_home):
    data = own_home / "code"
    (data / "User").mkdir(parents=True)
    (data / "User/settings.json").write_text(json.dumps(SETTINGS))
    program = [PREFIX / "bin/node", PREFIX / "share/code-server/out/node/entry.js"]
    program += ["--user-data-dir", data, "--extensions-dir", data / "extensions"]
    install = ["--install-extension", REPOSITORY / "vscode-extension/dist/unturn.vsix"]
    subprocess.run(confined([*program, *install], own_home, NO_GALLERY), check=True)

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", PORT)) == 0

    with contextlib.ExitStack() as stack:

        def start(*, installed=True, trusted=True):
            if installed:
                link_program(own_home)
            options = ["--auth", "none", "--bind-addr", f"127.0.0.1:{PORT}"]
            options += ["--disable-telemetry", "--disable-update-check"]
            options += ["--disable-workspace-trust"] * trusted
            stack.callback(
                end, subprocess.Popen(confined([*program, *options], own_home, NO_GALLERY))
            )
            wait_until(listening, 90)
            chromium = stack.enter_context(sync_playwright()).chromium
            browser = chromium.launch(executable_path=shutil.which("chromium"))
            stack.callback(browser.close)
            code = Code(browser.new_page(viewport={"width": 1400, "height": 620}))
            stack.callback(code.picture, "last")
            code.page.goto(f"http://127.0.0.1:{PORT}/?folder={lone_project.root}")
            expect(code.page.locator(".statusbar")).to_be_visible()
            return code

        yield start


def link_program(home):
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/unturn").symlink_to(UNTURN)


def open_files(project):
    return {each["path"]: each["unsaved"] for each in project.call("status")["editors"]}


def test_twenty_tabs_follow_undo_and_redo_with_no_dialog(lone_project, start):
    project, files = lone_project, {f"f{number:02}.txt": numbered(20) for number in range(20)}
    project.commit(files)
    touched = "f03.txt", "f19.txt"
    project.agent_writes(dict.fromkeys(touched, numbered(20, l2="agent")), "[edit](command:x) two")
    code = start()
    for name in files:
        code.open(name)
    expect(code.page.locator(".tab")).to_have_count(20)
    wait_until(lambda: open_files(project) == dict.fromkeys(files, False))

    with project.touching_only(*touched):
        code.palette("unturn: Undo Turn")
        code.said("Undid turn 1")
    expect(code.page.locator(".notification-list-item-message a")).to_have_count(0)
    code.shows("line 2", but_not="agent")
    code.page.keyboard.press("Control+z")  # the editor's own history is still there
    code.shows("agent")
    code.page.keyboard.press("Control+Shift+z")
    code.shows("line 2", but_not="agent")
    wait_until(lambda: not any(open_files(project).values()))

    with project.touching_only(*touched):
        code.page.keyboard.press("Control+k")
        code.page.keyboard.press("Control+Shift+z")
        code.said("Redid turn 1")
    code.shows("agent")

    for name in ("f03.txt", "f04.txt"):
        code.open(name)
        code.shows("agent" if name in touched else "line 2")
        code.type_at("line 9", " mine")
        code.page.keyboard.press("Control+s")
        wait_until(lambda name=name: "line 9 mine" in (project / name).read_text())
    assert project.tree()["f03.txt"] == numbered(20, l2="agent", l9="line 9 mine")
    expect(code.dialog).to_have_count(0)
    expect(code.page.locator(".tab.dirty, .notification-list-item .codicon-error")).to_have_count(0)


def test_an_unsaved_buffer_and_other_conflicts(lone_project, start):
    project = lone_project
    project.commit({"a.txt": numbered(20)})
    project.agent_writes({"a.txt": numbered(20, l2="agent")})
    code = start()
    code.open("a.txt")
    code.type_at("line 15", " mine")
    wait_until(lambda: open_files(project) == {"a.txt": True})
    assert reasons(project.undo(fails="conflict")) == {"a.txt": "unsaved"}

    code.palette("unturn: Undo Turn")
    expect(code.dialog).to_contain_text("a.txt has unsaved edits")
    code.picture("unsaved")
    code.dialog.get_by_role("button", name="Save and undo").click()
    code.shows("line 15 mine", but_not="agent")
    assert project.tree() == {"a.txt": numbered(20, l15="line 15 mine")}

    def overlap(choice):
        project.write({"a.txt": numbered(20)})
        project.agent_writes({"a.txt": numbered(20, l2="agent")})
        project.write({"a.txt": numbered(20, l2=f"before {choice}")})
        code.shows(f"before {choice}")
        code.palette("unturn: Undo Turn")
        code.dialog.get_by_role("button", name=choice).click()

    overlap("Markers")
    code.shows("<<<<<<<")
    overlap("Force")
    code.shows("line 1", but_not="before Force")
    assert project.tree() == {"a.txt": numbered(20)}
    overlap("Show diff")
    expect(code.page.locator(".monaco-diff-editor")).to_contain_text("agent")


CLIENT = """import urllib.request

from config import TIMEOUT


def fetch(url):
    with urllib.request.urlopen(url, timeout=TIMEOUT) as response:
        return response.read()
"""
RETRYING = """import time
import urllib.request

from config import RETRIES, TIMEOUT


def fetch(url):
    for attempt in range(RETRIES):
        try:
            with urllib.request.urlopen(url, timeout=TIMEOUT) as response:
                return response.read()
        except OSError:
            time.sleep(2**attempt)
    raise TimeoutError(url)
"""


def test_the_view_hover_and_hunks(lone_project, start):
    project, claude = lone_project, Agent(lone_project)
    project.commit({"src/client.py": CLIENT, "src/config.py": "TIMEOUT = 10\n"})
    code = start()
    code.palette("Focus on Agent Turns View")
    expect(code.page.get_by_text("No turns yet.")).to_be_visible()

    with claude.turn("Write a README"):
        claude.edit("README.md", "# Client\n")
    with claude.turn("Add retries to the client"):
        claude.edit("src/client.py", RETRYING)
        claude.edit("src/config.py", "TIMEOUT = 10\nRETRIES = 3\n")
    with claude.turn("Add logging"):
        claude.edit("src/log.py", "import logging\n")
    expect(code.page.locator(".statusbar")).to_contain_text("Turn 3")

    code.item("Add logging").click()
    with project.touching_only("src/log.py"):
        code.page.keyboard.press("Control+z")
        expect(code.item("Add logging")).to_contain_text("undone")
    code.said("Undid turn 3")
    code.item("Add retries").click()
    code.item("client.py").click()
    expect(code.page.locator(".monaco-diff-editor")).to_contain_text("time.sleep")
    code.item("Add retries").hover()
    code.picture("view")

    with project.touching_only("src/config.py"):
        code.inline("config.py", "Undo")
        expect(code.item("Add retries")).to_contain_text("partial")
    code.inline("Add retries", "Redo")
    expect(code.item("Add retries")).not_to_contain_text("partial")

    code.open("src/client.py")
    code.type_at("import time", "")
    code.palette("Show or Focus Hover")
    expect(code.page.locator(".monaco-hover").first).to_contain_text("Written by turn 2 (claude")
    code.picture("hover")
    code.palette("unturn: Undo at This Hunk")
    code.shows("RETRIES", but_not="import time")
    code.type_at(".*time.sleep.*", "")
    code.page.keyboard.press("Control+.")
    expect(code.page.locator(".action-widget").first).to_contain_text("Undo turn 2 in this file")
    code.picture("actions")
    code.page.keyboard.press("Enter")  # the first is the hunk
    code.shows("RETRIES", but_not="time.sleep")
    code.palette("unturn: Undo in This File")
    code.shows("import TIMEOUT", but_not="RETRIES")

    code.palette("unturn: Sessions")
    code.row("claude in s1").click()
    code.row("Undo to a turn").click()
    code.row("Before the first turn").click()
    expect(code.dialog).to_contain_text("Would undo turns 2, 1")
    code.picture("preview")
    with project.touching_only("README.md", "src/config.py"):
        code.dialog.get_by_role("button", name="Undo").click()
        wait_until(lambda: {*project.states().values()} == {"undone"})


def test_sessions_are_forked_exported_dropped_and_imported(lone_project, start):
    project, file = lone_project, lone_project / "session-s2.json"
    project.agent_writes({"a.txt": "1\n"}, "The first prompt", agent="claude")
    code = start()
    box = code.page.locator(".quick-input-widget input[type=text]")
    code.palette("Focus on Agent Turns View")
    code.palette("unturn: Fork Session")
    code.said("a fork of s1 at turn 1")
    expect(code.item("claude in s2")).to_contain_text("last active")

    code.palette("unturn: Export Session")
    code.row("claude in s2").click()
    code.row("JSON").click()
    expect(box).to_have_value(str(file))
    code.page.keyboard.press("Enter")
    code.said("Wrote 1 turn of session s2")

    code.palette("unturn: New Session")
    expect(code.page.locator(".quick-input-message")).to_contain_text("title")
    box.fill("Another idea")
    code.page.keyboard.press("Enter")
    expect(code.item("Session s3")).to_contain_text("Another idea")

    code.palette("unturn: Drop Session")
    expect(code.row("claude in s1")).to_be_visible()
    code.picture("sessions")
    code.row("claude in s1").click()
    expect(code.dialog).to_contain_text("Kept for its forks: turn 1")
    code.dialog.get_by_role("button", name="Drop").click()
    expect(code.item("claude in s1")).to_have_count(0)

    code.palette("unturn: Import Session")
    code.row(file.name).click()
    code.said("Imported session s4")
    expect(code.item("claude in s4")).to_be_visible()


def test_it_says_how_to_install_and_then_sets_up_an_agent(own_home, start):
    code = start(installed=False)
    code.said("The unturn program was not found")

    link_program(own_home)
    code.page.get_by_role("button", name="Try Again").first.click()
    code.palette("unturn: Set Up an Agent")
    code.row("Codex").click()

    expect(code.dialog).to_contain_text("open /hooks and trust these hooks")
    assert (own_home / ".codex/hooks.json").exists()


def test_it_waits_for_the_workspace_to_be_trusted(lone_project, own_home, start):
    code = start(trusted=False)
    code.dialog.get_by_role("button", name="No, I don't trust").click()
    code.quick(">Manage Workspace Trust", "Manage Workspace Trust")
    trust = code.page.get_by_role("button", name="Trust", exact=True)
    expect(trust).to_be_visible()
    assert not (own_home / "unturn").exists()

    trust.click()
    wait_until(lambda: [*own_home.glob("unturn/editors/*.json")], 90)
