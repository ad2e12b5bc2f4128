"""The real `unturn lsp` process, driven as an editor does."""

import pytest
from lsprotocol import types

from tests.support.editor import execute
from tests.support.project import actions, numbered
from unturn.protocol.requests import COMMANDS


async def test_a_turn_undo_and_redo(editor, project):
    project.write({"src/a.py": "1", "b": "1"})
    await execute(editor, "begin", {"prompt": "Fix [it](command:quit)\nnow"})
    project.write({"src/a.py": "2", "caf\udce9": "2"})
    await execute(editor, "end")

    with project.touching_only("src/a.py", "caf\udce9"):
        result, message = await execute(editor, "undo")
    assert actions(result) == {"src/a.py": "modify", "caf\udce9": "delete"}
    assert message.message == (
        'Undid turn 1 (session s1, just now): "Fix [it] (command:quit) now".'
        " Files: caf\\xe9, src/a.py."
    )
    with project.touching_only("src/a.py", "caf\udce9"):
        await execute(editor, "redo", {})
    assert project.tree() == {"src/a.py": "2", "caf\udce9": "2", "b": "1"}


async def test_every_command_is_offered_and_works_with_no_argument(editor, project):
    assert sorted(editor.offered) == sorted(f"unturn.{name}" for name in COMMANDS)
    project.agent_writes({})
    with project.touching_only():
        results = {name: (await execute(editor, name))[0] for name in COMMANDS}
    failed = {name: result["error"]["code"] for name, result in results.items() if not result["ok"]}
    needy = "blame", "versions", "restore", "switch", "drop", "import"
    assert failed == dict.fromkeys(needy, "usage")


@pytest.mark.posix
async def test_sessions_and_their_exports(editor, project, tmp_path):
    project.agent_writes({"a": "1"}, "first")
    file = (tmp_path / "a session.json").as_uri()
    said = [
        (await execute(editor, name, options))[1].message
        for name, options in [
            ("fork", {"title": "again"}),
            ("export", {"output": file}),
            ("drop", {"session": "s1"}),
            ("import", {"file": file}),
            ("switch", {"session": "s3"}),
        ]
    ]
    assert said == [
        'Started session s2 "again", a fork of s1 at turn 1.',
        f"Wrote 1 turn of session s2 to {tmp_path}/a session.json.",
        'Dropped session s1 "first".',
        'Imported session s3 "again", as turn 2. No file changed.',
        'Switched to session s3 "again".',
    ]


async def test_results_are_those_of_the_command_line(editor, project):
    project.agent_writes({"a": "1\n"})
    for name, options in [("log", {"all": True}), ("diff", {"turn": 1}), ("blame", {"path": "a"})]:
        assert (await execute(editor, name, options))[0] == project.call(name, **options)


async def test_a_conflict_a_hunk_and_a_restore(editor, project):
    project.write({"a b.py": numbered(20)})
    project.agent_writes({"a b.py": numbered(20, l2="x", l10="y")})
    project.write({"a b.py": numbered(20, l2="mine", l10="y")})
    with project.touching_only():
        result, message = await execute(editor, "undo", {"turn": 1, "session": "s1"})
    assert (result["error"]["code"], message.type) == ("conflict", types.MessageType.Warning)

    hunk = {"paths": [(project / "a b.py").as_uri()], "line": 10}
    with project.touching_only():
        assert (await execute(editor, "undo", hunk | {"dryRun": True}))[0]["ok"]
    with project.touching_only("a b.py"):
        await execute(editor, "undo", hunk)
    assert project.tree() == {"a b.py": numbered(20, l2="mine")}
    with project.touching_only("a b.py"):
        await execute(editor, "restore", {"path": "a b.py", "from": 1})
    assert project.tree() == {"a b.py": numbered(20)}


async def test_another_folder_can_be_named(editor, project):
    project.write({"../other/a": "1"})
    result, _ = await execute(editor, "begin", {"directory": (project / "../other").as_uri()})
    assert result["workspace"] == str(project.root.with_name("other"))


async def test_a_mistake_in_the_options_does_nothing(editor, project):
    project.agent_writes({"a": "1"})
    mistakes = {"dry_run": True}, {"turn": "1"}, {"paths": "a"}, {"paths": [""]}, 1
    for arguments in [*zip(mistakes), ({}, {})]:
        with project.touching_only():
            result, message = await execute(editor, "undo", *arguments)
        assert (result["error"]["code"], message.type) == ("usage", types.MessageType.Error)
