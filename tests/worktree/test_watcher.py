"""The watcher makes capture fast; whatever it does, the scan makes it right."""

import errno
import mmap
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from watchdog.observers.api import BaseObserver

from tests.support.project import reasons, statuses
from tests.support.sandbox import start_daemon, wait_until
from unturn.protocol import client
from unturn.workspace import recorder
from unturn.worktree import lookout, observer, watcher
from unturn.worktree.survey import Survey
from unturn.worktree.watcher import Watcher

SOURCES = {"observer": observer.Source, "own": watcher.Source}


@pytest.fixture(params=[*{source: name for name, source in SOURCES.items()}.values()])
def project(request, inner_project, monkeypatch):
    """With each source of events that runs here. It is waited for, however busy this machine is."""
    monkeypatch.setattr(lookout, "_PATIENCE", 30)
    monkeypatch.setattr(watcher, "Source", SOURCES[request.param])
    inner_project.write({"a": "1", "gone": "1", "d/e/f": "1"})
    return inner_project


with_cookies = pytest.mark.parametrize("project", ["observer"], indirect=True)


def drop_events(monkeypatch, *, but_cookies):
    monkeypatch.setattr(Watcher, "hear", lambda *_: None)
    if not but_cookies:
        monkeypatch.setattr(observer.Source, "dispatch", lambda *_: None)


def check_turn_is_undone(project):
    start = project.exact()
    project.agent_writes({"a": "2", "b": "2", "gone": None})
    project.undo("a", "b", "gone")
    assert project.exact() == start


def test_the_end_of_a_turn_looks_at_the_changed_paths_alone(project, monkeypatch):
    listed = []
    stamps = Survey._stamps
    with project.turn() as ended:
        monkeypatch.setattr(Survey, "_stamps", lambda s, at: listed.append(at) or stamps(s, at))
        project.write({"d/e/f": "2", "new/x": "2"})
    assert statuses(ended) == {"d/e/f": "modified", "new/x": "added"}
    assert listed == ["new"]


def test_a_turn_that_follows_another_at_once_needs_one_scan(project, monkeypatch):
    project.agent_writes({"a": "2"})
    listed, stamps = [], Survey._stamps
    monkeypatch.setattr(Survey, "_stamps", lambda s, at: listed.append(at) or stamps(s, at))
    project.call("begin")
    assert listed == ["", "d", "d/e"]


@with_cookies
def test_a_watcher_that_delivers_nothing(project, monkeypatch):
    monkeypatch.setattr(lookout, "_PATIENCE", 0.01)
    drop_events(monkeypatch, but_cookies=False)
    check_turn_is_undone(project)
    assert project.call("status")["scanReason"] == "the watcher was late"


@with_cookies
def test_a_watcher_that_stays_silent_is_replaced(project, monkeypatch):
    monkeypatch.setattr(lookout, "_PATIENCE", 0.01)
    drop_events(monkeypatch, but_cookies=False)
    project.agent_writes({})
    project.agent_writes({"a": "2"})
    assert project.call("log")["turns"][0]["files"] == [{"path": "a", "status": "modified"}]
    seen = {project.call("status")["scanReason"] for _ in range(3)}
    assert seen == {"the watcher was late", "the watcher stopped"}


def test_a_watcher_that_loses_events_silently(project, monkeypatch):
    drop_events(monkeypatch, but_cookies=True)
    check_turn_is_undone(project)
    assert project.call("status")["scanReason"] == "the watcher missed a change"


@pytest.mark.posix
def test_a_move_of_which_only_the_arrival_is_heard(project, monkeypatch):
    hear = Watcher.hear
    with project.turn() as ended:
        monkeypatch.setattr(Watcher, "hear", lambda s, path, to, *_: hear(s, to or path))
        project.move("a", "new/a")
    assert (statuses(ended), ended["unprotected"]) == ({"a": "deleted", "new/a": "added"}, [])


@pytest.mark.posix
def test_a_dropped_event_and_then_an_overflow_make_a_last_change_uncertain(project, monkeypatch):
    monkeypatch.setattr(recorder, "CLOCK_TICK", 60 * 10**9)
    drop_events(monkeypatch, but_cookies=True)
    project.agent_writes({"a": "2"})
    monkeypatch.setattr(Watcher, "drain", lambda *_: watcher.Report(lost=True))
    assert reasons(project.undo(fails="conflict")) == {"a": "uncertain"}


def test_the_audit_does_not_give_later_edits_to_the_turn(project, monkeypatch):
    drop_events(monkeypatch, but_cookies=True)
    project.agent_writes({"a": "2"})
    ended = time.time_ns()
    wait_until(lambda: project.write({"b": "mine"}) or (project / "b").stat().st_ctime_ns > ended)
    project.write({"gone": None})
    assert reasons(project.undo(fails="conflict")) == {"gone": "uncertain"}
    project.undo("a", paths=["a"])


def test_an_edit_right_after_the_turn_is_the_users(project):
    for number in range(20):
        project.agent_writes({"a": f"turn {number}"})
        project.write({"b": f"mine {number}", "gone": None if number % 2 else "back"})
    assert all(statuses(turn) == {"a": "modified"} for turn in project.call("log")["turns"])


@with_cookies
def test_an_audit_that_finds_the_users_edits_writes_no_cookie(project, monkeypatch):
    project.agent_writes({"a": "2"})
    monkeypatch.setattr(watcher, "_GRACE", 30)
    monkeypatch.setattr(observer, "cookie_name", lambda *_: pytest.fail("a cookie was written"))
    hear = Watcher.hear
    monkeypatch.setattr(Watcher, "hear", lambda *event: (time.sleep(0.05), hear(*event)))
    project.write({"b": "mine", "gone": None})
    assert statuses(project.call("log")["turns"][0]) == {"a": "modified"}


def test_no_watcher_to_be_had(project, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(lookout, "Watcher", refuse)
    check_turn_is_undone(project)
    status = project.call("status")
    assert not status["watching"]
    assert "watch limit" in status["scanReason"]


def test_an_overflow_leads_to_a_scan(project, monkeypatch):
    monkeypatch.setattr(Watcher, "hear", lambda self, *_: self.hear_of_loss())
    assert statuses(project.agent_writes({"a": "2"})) == {"a": "modified"}


@pytest.mark.posix
def test_writes_in_a_folder_that_was_just_moved(project):
    for number in range(5):
        with project.turn():
            project.write({f"x{number}/s/f": "1"})
            project.move(f"x{number}", f"y{number}")
        assert statuses(project.agent_writes({f"y{number}/s/f": "2"})) == {
            f"y{number}/s/f": "modified"
        }


@pytest.mark.posix
def test_writes_that_give_no_event_at_all(project):
    os.link(project / "gone", project / "../outside")
    with open(project / "a", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped, project.turn():
        mapped[0:1] = b"2"
        project.write({"../outside": "2"})
    assert statuses(project.call("log")["turns"][0]) == {"a": "modified", "gone": "modified"}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_an_observer_that_dies_in_the_turn(project, monkeypatch):
    monkeypatch.setattr(lookout, "_PATIENCE", 0.05)
    start, died = project.exact(), []
    with project.turn() as ended, monkeypatch.context() as patch:
        patch.setattr(Watcher, "hear", lambda *event: died.append(event) or 1 / 0)
        project.write({"a": "2"})
        wait_until(lambda: died)
        project.write({"gone": None})
    assert statuses(ended) == {"a": "modified", "gone": "deleted"}
    project.undo("a", "gone")
    assert project.exact() == start
    check_turn_is_undone(project)


def replace_by_a_copy(project):
    shutil.copytree(project.root.rename(project.root.with_name("old")), project.root)


def delete_and_make_again(project):
    tree = project.tree()
    shutil.rmtree(project.root)
    project.write(tree)


def rename_and_back(project):
    project.root.rename(away := project.root.with_name("away"))
    assert project.call("status", fails="no-such-folder")
    (away / "a").write_text("written while it was away")
    away.rename(project.root)


@pytest.mark.posix
@pytest.mark.parametrize("during", [True, False], ids=["in a turn", "between turns"])
@pytest.mark.parametrize("upset", [replace_by_a_copy, delete_and_make_again, rename_and_back])
def test_a_root_that_is_renamed_or_replaced(project, upset, during):
    project.agent_writes({})
    if not during:
        upset(project)
    start = project.exact()
    with project.turn() as ended:
        if during:
            upset(project)
        project.write({"a": "2", "d/e/f": None})
    assert statuses(ended) == {"a": "modified", "d/e/f": "deleted"}
    project.undo("a", "d/e/f")
    assert project.exact() == start


@pytest.mark.posix
def test_a_real_overflow_of_the_kernels_queue(lone_project):
    project, daemon = lone_project, start_daemon()
    project.write({"a": "1", "x": "", "y": ""})
    with project.turn() as ended:
        daemon.send_signal(signal.SIGSTOP)
        try:
            for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())):
                os.utime(project / "xy"[number % 2])
            project.write({"a": "2", "b": "2"})
        finally:
            daemon.send_signal(signal.SIGCONT)
    assert statuses(ended) == {"a": "modified", "b": "added"}
    project.undo("a", "b")


@pytest.mark.faults
def test_the_real_watch_limit(lone_project):
    """In a user namespace, whose limits are its own."""
    project = lone_project
    script = 'echo 5 > /proc/sys/user/max_inotify_watches && exec "$0" -m unturn.daemon'
    daemon = subprocess.Popen(["unshare", "--map-root-user", "sh", "-c", script, sys.executable])
    wait_until(lambda: client.daemon_status()["pid"] == daemon.pid)
    paths = [f"{number}/file" for number in range(10)]
    project.agent_writes(dict.fromkeys(paths, "1"))
    for text in "23":
        project.agent_writes(dict.fromkeys(paths, text))
    assert "watch limit" in project.call("status")["scanReason"]
    for text in "21":
        project.undo(*paths)
        assert project.tree() == dict.fromkeys(paths, text)


@with_cookies
def test_an_observer_that_will_not_stop_is_left_behind(project, monkeypatch):
    project.agent_writes({})
    over, stop = threading.Event(), BaseObserver.stop
    monkeypatch.setattr(BaseObserver, "stop", lambda self: (over.wait(), stop(self)))
    project.send.workspaces.close()
    over.set()
    check_turn_is_undone(project)
