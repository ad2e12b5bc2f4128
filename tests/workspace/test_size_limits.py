"""Past a limit, a quick refusal that names the bulk. Below the limits, everything works."""

import json
import os
import subprocess

import pytest

from tests.support import sandbox
from tests.support.agent import Agent
from tests.support.project import reasons, statuses
from tests.support.sandbox import UNTURN
from unturn.worktree import files, limits


@pytest.fixture
def project(inner_project, monkeypatch):
    monkeypatch.setattr(limits, "MOST_FILES", 20)
    monkeypatch.setattr(limits, "MOST_BYTES", 1000)
    return inner_project


def many(folder, count, text=""):
    return {f"{folder}{number}": text for number in range(count)}


@pytest.mark.parametrize(
    ("tree", "named"),
    [
        (many("data/[raw]/", 21), "Most of it is in data/[raw]/."),
        (many("données/", 3, "x" * 400), "Most of it is in données/."),
        (
            many("a/", 3, "x" * 150) | many("b/", 2, "x" * 150) | many("c/", 2, "x" * 140),
            "a/, b/, c/",
        ),
    ],
)
def test_the_hint_is_enough_to_go_on(project, tree, named):
    project.write({"a.py": "1", **tree})
    error = project.call("begin", fails="too-large")["error"]
    assert named in error["message"]

    project.write({".unturn.toml": error["hint"].split("`")[1]})
    assert statuses(project.agent_writes({"a.py": "2"})) == {"a.py": "modified"}


def test_files_in_the_root_itself(project):
    project.write(many("", 21))
    assert (
        "directly in the workspace's root"
        in project.call("begin", fails="too-large")["error"]["message"]
    )


def test_the_limit_itself_is_allowed_and_ignored_folders_do_not_count(project):
    project.write(many("d/", 20, "x" * 50) | many("node_modules/", 30, "x" * 500))
    project.agent_writes({"d/0": "2"})
    project.undo("d/0")


def test_a_turn_that_goes_past_a_limit_loses_nothing(project):
    project.write({"a": "1"})
    project.call("begin")
    project.write({"a": "2"} | many("out/", 30))
    for command in ("end", "status"):
        assert project.call(command, fails="too-large")["folders"] == ["out"]
    project.undo(fails="too-large")
    assert "Most of it is in out/" in project.call("check")["problems"][0]
    project.write({"out": None})
    project.undo("a")


def test_an_agent_is_told_and_not_slowed_by_a_count_for_each_tool(lone_project, tmp_path):
    sandbox.start_daemon(
        code=f"""
from unturn.worktree import limits
limits.MOST_FILES, count = 20, limits.refuse_too_many
limits.refuse_too_many = lambda *a: (print(file=open({str(tmp_path / "counts")!r}, "a")), count(*a))
"""
    )
    lone_project.write(many("data/", 30))
    (agent := Agent(lone_project)).prompt()
    for number in range(5):
        call = {"tool_name": "Bash", "tool_input": {"command": "true"}, "tool_use_id": str(number)}
        assert "Most of it is in data/" in agent.send("PreToolUse", **call)["systemMessage"]
        agent.end(call)
    agent.stop()
    assert len((tmp_path / "counts").read_text()) == 1
    assert reasons(lone_project.call("log")["turns"][0], "unprotected") == {".": "not-captured"}


def deep(project, parts):
    path = "/".join(parts)
    for depth in range(len(parts) - 1):
        os.mkdir(files.place(str(project.root), "/".join(parts[: depth + 1])))
    return path, files.place(str(project.root), path)


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param(["d"] * 1200, id="deep", marks=pytest.mark.posix),
        pytest.param(["é" * 100] * 16 + ["n" * 255], id="long"),
    ],
)
def test_deep_trees_and_long_paths(lone_project, parts):
    """Without our helpers for trees, which recurse."""
    project = lone_project
    try:
        with project.turn():
            path, place = deep(project, parts)
            with open(place, "w") as file:
                file.write("1")
        with project.turn() as ended, open(place, "w") as file:
            file.write("2")
        assert statuses(ended) == {path: "modified"}
        assert path in project.call("export")["content"].replace("\\", "")
        project.cli("undo", "--to", 0)
        assert os.listdir(project.root) == []
        project.cli("redo")
        with open(place) as file:
            assert file.read() == "2"
    finally:
        project.send("undo", {"to": 0}, str(project.root))


@pytest.mark.posix
def test_a_path_that_is_too_long_for_the_system_is_named(lone_project):
    project = lone_project
    project.write({"a": "1"})
    with project.turn():
        project.write({"a": "2"})
        script = f"for n in $(seq 20); do mkdir {'x' * 250} && cd {'x' * 250}; done; touch file"
        subprocess.run(["bash", "-c", script], cwd=project.root, check=True)
    result = json.loads(project.cli("undo", "--json", status=5).stdout)
    assert [*reasons(result, "unprotected").values()] == ["unreadable"]
    assert (project / "a").read_text() == "1"


@pytest.mark.posix
class TestUnderAMemoryCap:
    """At the real limits. Neither the command nor its daemon may take more than 600 MB."""

    def capped(self, project, *arguments, before=""):
        script = f'ulimit -d 600000; {before} exec "$@"'
        command = ["sh", "-c", script, "sh", UNTURN, *arguments]
        done = subprocess.run(
            command, cwd=project.root, capture_output=True, text=True, check=False
        )
        return done.returncode, done.stdout + done.stderr

    def sparse(self, path, size):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        os.truncate(path, size)

    @pytest.mark.faults
    @pytest.mark.parametrize("folders", [1, pytest.param(1000, marks=pytest.mark.endurance)])
    def test_a_million_files(self, lone_project, folders):
        project = lone_project
        project.write({"src/a": "1"} | many("../seeds/", 20))
        for folder in range(folders):
            (project / f"data/{folder}").mkdir(parents=True)
        for number in range(1_000_000):
            name = f"{project.root}/data/{number % folders}/{number}"
            os.link(f"{project.root}/../seeds/{number % 20}", name)
        status, said = self.capped(project, "run", "touch", "ran")
        assert (status, (project / "ran").exists()) == (1, False)
        assert "more than 1,000,000 files" in said
        assert "Most of it is in data/" in said

    def test_ten_gibibytes(self, lone_project):
        for number in range(171):
            self.sparse(lone_project / f"video/{number}", 60 << 20)
        status, said = self.capped(lone_project, "begin")
        assert status == 1
        assert "more than 10 GiB to store, which is the limit. Most of it is in video/." in said

    def test_the_home_folder_and_the_root(self, lone_project, own_home):
        for place, name in ((own_home, "your home folder"), ("/", "the root of the file system")):
            status, said = self.capped(lone_project, "-C", place, "begin")
            assert (status, name in said) == (1, True)

    def test_an_event(self, lone_project):
        status, said = self.capped(lone_project, "hook", "claude", before="head -c 1G /dev/zero |")
        assert (status, "An event can have 256 MiB at most." in said) == (0, True)

    @pytest.mark.parametrize(
        ("size", "cause"), [(3 << 30, "larger than 1 GiB"), (900 << 20, "not enough memory")]
    )
    def test_an_import(self, lone_project, size, cause):
        self.sparse(lone_project / "../export.json", size)
        status, said = self.capped(lone_project, "import", "../export.json")
        assert (status, cause in said) == (1, True), said
        lone_project.agent_writes({"a": "1"})
