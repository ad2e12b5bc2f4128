"""On Linux, each captured folder has a watch, and an ignored one only a few."""

import contextlib
import random
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.project import statuses
from unturn.worktree.survey import Survey

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="inotify is Linux's")


def watches():
    count = 0
    for info in Path("/proc/self/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            count += info.read_text().count("inotify wd:")
    return count


def packages(top):
    return {f"{top}/{number}/lib/index.js": "1" for number in range(300)}


@pytest.mark.parametrize("installed", ["before", "during"])
def test_a_large_ignored_folder_takes_few_watches(inner_project, installed):
    project, others = inner_project, watches()
    project.commit({"a": "1", **(packages("node_modules") if installed == "before" else {})})
    project.git("rm", "-rq", "--cached", "--ignore-unmatch", "node_modules")
    with project.turn():
        project.write({"a": "2", "node_modules/.lock": "", **packages("node_modules")})
    assert watches() - others == 1 + 256
    assert project.undo("a")["details"][0]["ignored"] == ["node_modules"]


def test_a_large_new_folder_is_watched_all_through(inner_project):
    project = inner_project
    project.agent_writes(packages("vendor"))
    changed = dict.fromkeys(packages("vendor"), "2")
    assert statuses(project.agent_writes(changed)).keys() == changed.keys()


def test_a_folder_that_is_moved_costs_no_scan(inner_project, monkeypatch):
    project, listed, stamps = inner_project, [], Survey._stamps
    project.write({"old/deep/f": "1", "other/f": "1"})
    with project.turn() as ended:
        monkeypatch.setattr(Survey, "_stamps", lambda s, at: listed.append(at) or stamps(s, at))
        project.move("old", "new")
    assert statuses(ended) == {"old/deep/f": "deleted", "new/deep/f": "added"}
    assert listed == ["new", "new/deep"]


def test_nothing_is_written_into_git(inner_project):
    inner_project.commit({"a": "1"})
    before = (inner_project / ".git").stat().st_ctime_ns
    inner_project.agent_writes({"a": "2"})
    assert (inner_project / ".git").stat().st_ctime_ns == before


@pytest.mark.parametrize("seed", range(5))
def test_no_event_is_missed_however_folders_are_shuffled(inner_project, tmp_path, seed):
    """`status` does not scan, so it has only the watcher's word. `end`'s audit checks that."""
    project, chance = inner_project, random.Random(seed)
    (outside := tmp_path / "outside").mkdir()
    with project.turn():
        for step in range(300):
            folders = [p for top in (project.root, outside) for p in sorted(top.rglob("d*"))]
            place = chance.choice([project.root, outside, *folders]) / f"d{chance.randrange(3)}"
            old, luck = chance.choice(folders or [place]), chance.random()
            if luck < 0.35 or not folders:
                place.mkdir(exist_ok=True)
            elif luck < 0.6:
                (old / "file").write_text(str(step))
            elif luck < 0.85 and not place.exists() and not place.is_relative_to(old):
                old.rename(place)
            elif 0.85 <= luck < 0.88:
                shutil.rmtree(old)
            elif luck >= 0.9:
                project.call("status")
        project.call("status")
        for folder in project.root.rglob("d*"):
            (folder / "file").write_text("last")
    assert project.call("status")["scanReason"] is None
