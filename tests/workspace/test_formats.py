"""A store of an earlier format opens whole."""

import os
import shutil
import sqlite3
import time

import pytest

from tests.support.project import Project
from unturn.protocol import client


def turn_into_format_1(project):
    client.stop_daemon()
    connection = sqlite3.connect(project.store / "journal.sqlite")
    connection.executescript(
        """DROP TABLE session; DROP TABLE call; DROP TABLE doubt; DROP TABLE remark;
        DROP TABLE shared; DROP TABLE lapse; DROP TABLE private;
        ALTER TABLE turn DROP COLUMN prompt_id;
        DELETE FROM note WHERE name = 'own limits';
        PRAGMA user_version = 1"""
    )
    connection.close()


def test_format_1(lone_project):
    project = lone_project
    project.write({"a": "1"})
    project.agent_writes({"a": "2"}, "first")
    project.agent_writes({"a": "3"}, "second")
    project.undo("a")
    before = project.call("log")
    turn_into_format_1(project)

    assert project.call("log") == before
    project.redo("a")
    project.undo("a", to=0)
    assert project.tree() == {"a": "1"}


@pytest.mark.parametrize("converted", [False, True])
def test_format_1_keeps_its_limits_once_the_workspace_has_gone(lone_project, own_home, converted):
    project = Project(own_home / "old")
    project.write({".unturn.toml": "keep_days = 365"})
    project.agent_writes({"a": "1"})
    turn_into_format_1(project)
    if converted:
        project.call("log")
    shutil.rmtree(project.root)
    for days, cleared in ((0, []), (100, []), (366, [str(project.root)])):
        (project.store / "gone").touch()
        os.utime(project.store / "gone", (0, time.time() - days * 86400))
        assert lone_project.call("gc")["cleared"] == cleared
