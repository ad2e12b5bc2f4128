"""The page that `share` writes, in Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support.agent import Agent
from tests.support.project import numbered

pytestmark = [pytest.mark.e2e, pytest.mark.usefixtures("offline")]

HOSTILE = (
    """</title></div><script>alert(1)</script><img src="x" onerror='alert(2)'> {{ 1 + 1 }} &amp;"""
)
BEFORE = """import httpx


def fetch(url):
    response = httpx.get(url)
    response.raise_for_status()
    return response.json()
"""
AFTER = BEFORE.replace(
    "    response = httpx.get(url)\n",
    """    for attempt in range(3):
        response = httpx.get(url, timeout=10)
        if response.status_code < 500:
            break
""",
)


@pytest.fixture
def visit(lone_project, tmp_path):
    """Opens the project's page, which must neither ask for anything nor run anything."""
    file, happened = tmp_path / "page.html", []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def visit(**options):
            lone_project.cli("share", "-o", file)
            page = browser.new_page(**options)
            for event in ("dialog", "console", "pageerror"):
                page.on(event, lambda what: happened.append(what))  # noqa: PLW0108
            page.on("request", lambda r: r.url == file.as_uri() or happened.append(r.url))
            page.goto(file.as_uri())
            return page

        yield visit
        browser.close()
    assert not happened


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 1280), ("light", 390)])
def test_timeline_messages_and_coloured_diffs(lone_project, visit, scheme, width):
    lone_project.write({"src/client.py": BEFORE, ".env": "TOKEN=abc123def456\n", "old.md": "x\n"})
    agent = Agent(lone_project)
    agent.prompt("Retry failed requests")
    agent.edit("src/client.py", AFTER)
    agent.edit(".env", "TOKEN=abc123def456\nRETRIES=3\n")
    agent.stop("`fetch` now tries three times.\n\nI tested it with the token abc123def456.")
    with agent.turn("Replace the notes with a lock file, " + "and a long prompt " * 12):
        agent.shell({"old.md": None, "deps.lock": numbered(2500), "wide": "w" * 400 + "\n"})
    page = visit(color_scheme=scheme, viewport={"width": width, "height": 900})
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"page-{scheme}-{width}.png"), full_page=True)

    assert page.title() == "Retry failed requests"
    assert "the token [masked]" in page.locator(".reply").first.inner_text()
    assert page.locator("tr.add").first.inner_text().split()[:3] == ["5", "for", "attempt"]
    rows = [page.locator(row).first for row in ("tr.add", "tr.del", "tr[class='']")]
    assert len({row.evaluate("e => getComputedStyle(e).backgroundColor") for row in rows}) == 3
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.get_by_role("link", name="Replace the notes").click()
    assert page.locator("article:target h2").inner_text().startswith("Turn 2")
    page.get_by_text("deps.lock").click()
    assert page.get_by_text("501 more lines").is_visible()
    assert ".env: matches the setting include" in page.locator("footer").inner_text()


def test_prompts_names_and_contents_stay_text(lone_project, visit):
    name = HOSTILE.replace("/", "")
    lone_project.call("begin", prompt=HOSTILE, agent=HOSTILE, session=HOSTILE)
    lone_project.write({name: HOSTILE + "\n", f".env.{name}": "x"})
    lone_project.call("end", reply=HOSTILE)
    page = visit()
    assert page.locator("script, img").count() == 0
    assert page.title() == HOSTILE
    for place in (".prompt div", ".reply div", "tr.add td"):
        assert page.locator(place).inner_text() == HOSTILE
    assert page.locator(".file code").inner_text() == name
