"""Debian's linux-source-6.1: 78,000 files as a git checkout, and `samples` as a plain folder."""

import shutil

import pytest

from tests.benchmarks.trees import ARCHIVE, checkout
from tests.support.project import Project

pytestmark = pytest.mark.e2e

TURN = """
sed -i 's/^#include/#  include/' {0}/*.c
mv {1} moved
rm -r {2}
mkdir -p new/empty && echo new > new/file && echo object > new/ignored.o
chmod +x Makefile
"""


@pytest.mark.parametrize(
    ("size", "folders"),
    [("small", ["kfifo", "vfs", "seccomp"]), ("large", ["ipc", "fs/minix", "sound/usb"])],
)
def test_a_turn_on_a_real_tree(own_home, tmp_path, size, folders):
    project = Project(checkout(ARCHIVE, tmp_path / "around", size))
    git = ["--git-dir", project / ".git", "--work-tree", project.root]
    if size == "small":
        git[1] = shutil.move(project / ".git", tmp_path / "oracle")

    def differences():
        status = project.git(*git, "status", "-z", "--no-renames", "--untracked-files=all")
        return {entry[3:] for entry in status.decode().split("\0") if entry}

    project.cli("run", "--", "sh", "-ec", TURN.format(*folders), timeout=600)
    changed = differences()
    assert len(changed) > 15
    with project.touching_only(*changed, "new/empty"):
        project.cli("undo")
    assert differences() == set()
    with project.touching_only(*changed, "new/empty"):
        project.cli("redo")
    assert differences() == changed
    shutil.rmtree(project.root)
