"""The first capture of a checkout has other processes hash its files."""

import os

import psutil
import pytest

from unturn.worktree import files, hashing, reading

pytestmark = pytest.mark.posix

COMMITTED = {f"src/{number}": f"committed {number}" for number in range(12)}


@pytest.fixture
def project(inner_project, monkeypatch):
    monkeypatch.setattr(reading, "BATCH", 2)
    inner_project.commit({**COMMITTED, ".gitattributes": "*.bat eol=crlf\n", "a.bat": "a\r\n"})
    inner_project.git("repack", "-adq")
    inner_project.write({"src/0": "edited", "untracked": "new"})
    (inner_project / "src/1").chmod(0o750)
    (inner_project / "link").symlink_to("src/2")
    return inner_project


def check_all_comes_back(project):
    with project.turn():
        start = project.exact()
        project.write({"src": None, "untracked": None, "link": None, "a.bat": None})
    project.undo("src", *COMMITTED, "untracked", "link", "a.bat")
    assert project.exact() == start
    assert not [
        child for child in psutil.Process().children() if hashing.__name__ in child.cmdline()
    ]


def test_only_what_the_packs_lack_is_read_here(project, monkeypatch):
    read, capture = [], files.capture
    monkeypatch.setattr(files, "capture", lambda at, *more: read.append(at) or capture(at, *more))
    project.call("begin")
    assert len({os.path.relpath(at, project.root) for at in read} & {*COMMITTED}) == 1
    check_all_comes_back(project)


def test_a_file_that_changes_before_it_is_hashed(project, monkeypatch):
    submit = hashing.Hashers.submit

    def late(self, batch):
        for place, _ in batch:
            if place.endswith("src/3"):
                project.write({"src/3": COMMITTED["src/4"]})
                os.chmod(place, 0o600)
        return submit(self, batch)

    monkeypatch.setattr(hashing.Hashers, "submit", late)
    check_all_comes_back(project)


@pytest.mark.parametrize("program", ["/bin/false", "/no/such/python"])
def test_processes_that_fail_cost_only_time(project, monkeypatch, program):
    monkeypatch.setattr(hashing.sys, "executable", program)
    check_all_comes_back(project)
