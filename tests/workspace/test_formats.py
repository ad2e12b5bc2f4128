"""A store of an earlier format opens whole."""

import sqlite3

from unturn.protocol import client


def test_format_1(lone_project):
    project = lone_project
    project.write({"a": "1"})
    project.agent_writes({"a": "2"}, "first")
    project.agent_writes({"a": "3"}, "second")
    project.undo("a")
    before = project.call("log")
    client.stop_daemon()
    connection = sqlite3.connect(project.store / "journal.sqlite")
    connection.executescript(
        """DROP TABLE session; DROP TABLE call; DROP TABLE doubt; DROP TABLE remark;
        DROP TABLE shared; DROP TABLE lapse; DROP TABLE private;
        ALTER TABLE turn DROP COLUMN prompt_id;
        PRAGMA user_version = 1"""
    )
    connection.close()

    assert project.call("log") == before
    project.redo("a")
    project.undo("a", to=0)
    assert project.tree() == {"a": "1"}
