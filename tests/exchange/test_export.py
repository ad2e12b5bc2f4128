"""What an export says, and that foreign text stays text in it."""

import json

from markdown_it import MarkdownIt

from tests.support.agent import Agent
from tests.support.project import numbered
from tests.support.trees import FOLDER, Link

HOSTILE = "````\n# no heading <img src=x onerror=alert(1)> [a](javascript:b) \x1b[2J\u202e \udce9"


def test_markdown_has_the_conversation_and_the_diffs(project):
    project.write({"a.py": numbered(9), "old": numbered(20), "run": "x"})
    agent = Agent(project)
    agent.prompt("Fix the fifth line")
    agent.edit("a.py", numbered(9, l5="fixed"))
    call = agent.start_shell()
    project.move("old", "new")
    project.write({"logo": b"\0\1", "link": Link("a.py"), "empty": FOLDER})
    (project / "run").chmod(0o755)
    agent.end(call)
    agent.stop("It is fixed.")
    done = project.cli("export")
    for part in [
        "# `Fix the fifth line`\n",
        "**Reply**\n\n```text\nIt is fixed.\n```",
        "- `Write` `a.py`\n- `Bash`\n",
        "**Modified** `a.py`\n\n```diff\n@@ -2,7 +2,7 @@",
        "\n-line 5\n+fixed\n",
        "**Renamed** `old` to `new`\n",
        "**Added** `logo` (binary)",
        "**Added** `link` (link)",
        "**Added** `empty` (folder)",
        "**Modified** `run` (mode 644 to 755)",
    ]:
        assert part in done.stdout
    assert done.stderr.startswith("Wrote 1 turn of session s1.\nLeft out:")


def test_foreign_text_stays_text_in_markdown(project):
    project.call("new", title=HOSTILE)
    project.call("begin", prompt=HOSTILE, agent="<b>`")
    project.write({"`<i>\n[x](y)": "```\n</pre><script>\n", "caf\udce9": b"caf\xe9\r\n"})
    project.call("end", reply=HOSTILE)
    text = project.cli("export").stdout
    assert not {*text} & {"\x1b", "\u202e", "\r"}
    blocks = MarkdownIt().parse(text)
    kinds = {token.type for block in blocks for token in (block, *(block.children or ()))}
    assert not [kind for kind in kinds if kind.startswith(("html", "link", "image"))]
    assert sum(block.type == "heading_open" for block in blocks) == 3


def test_undone_turns_leave_the_transcript_and_come_back(project):
    project.agent_writes({"a": "first\n"}, "the first prompt")
    project.agent_writes({"b": "second\n", "c": "third\n"}, "the second prompt")
    project.undo("b", "c")
    for command, options in (("export", {}), ("export", {"format": "json"}), ("share", {})):
        result = project.call(command, **options)
        assert "second" not in result["content"]
        assert (result["turns"], result["leftOut"]["undoneTurns"]) == ([1], [2])
    assert "## Turn 2 (undone)" in project.call("export", all=True)["content"]
    project.redo("b", paths=["b"])
    partial = project.call("export")["content"]
    assert ("the second prompt" in partial, "+second" in partial) == (True, True)
    assert "third" not in partial


def test_where_it_is_written(project):
    project.agent_writes({"sub/a": "1"})
    with project.touching_only("sub/out.json"):
        project.cli("export", "-o", "out.json", cwd="sub")
    assert json.loads((project / "sub/out.json").read_text())["version"] == 1
    for output in ("-", "/dev/stdout"):
        assert project.cli("share", "-o", output).stdout.startswith("<!doctype html>")
    with project.touching_only():
        project.call("export", output="no/such/folder.md", fails="no-such-folder")
        project.call("export", output="sub", fails="not-a-file")
        project.cli("export", "--format", "pdf", status=2)


def test_a_failed_export_leaves_the_earlier_one(project):
    project.write({"a": "old"})
    project.agent_writes({"a": "new"})
    project.write({"out.json": "earlier"})
    project.call("status")
    project.blob_file(b"old").unlink()
    with project.touching_only():
        project.call("export", output="out.json", fails="damaged")
