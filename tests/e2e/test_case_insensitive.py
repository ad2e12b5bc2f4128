"""On a real disk that ignores case: exFAT through FUSE. Mounting it takes root."""

import subprocess

import pytest

from tests.support.project import Project, actions
from unturn.protocol import client

pytestmark = pytest.mark.e2e


@pytest.fixture
def project(own_home, tmp_path):
    image, disk = tmp_path / "image", tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["truncate", "--size=16M", image], check=True)
    subprocess.run(["mkfs.exfat", image], check=True)
    subprocess.run(["mount", "--types=exfat-fuse", "--options=loop", image, disk], check=True)
    yield Project(disk / "project")
    client.stop_daemon()
    subprocess.run(["umount", disk], check=True)


@pytest.mark.parametrize(("old", "new"), [("Data.py", "data.py"), ("Src/a.py", "src/a.py")])
def test_a_rename_that_changes_only_case(project, old, new):
    project.write({old: "text", "other": "1"})
    assert (project / new).exists()
    with project.turn():
        project.move(old.partition("/")[0], new.partition("/")[0])
    assert project.tree() == {new: "text", "other": "1"}

    assert actions(project.undo(old, new)) == {old: "create", new: "delete"}
    assert project.tree() == {old: "text", "other": "1"}
    project.redo(old, new)
    assert project.tree() == {new: "text", "other": "1"}
