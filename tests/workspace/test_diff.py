"""`diff` gives a patch that git accepts."""

import shutil

from tests.support import trees
from tests.support.project import numbered, statuses
from tests.support.sandbox import git
from tests.support.trees import FOLDER, Link

NAMES = ["plain", "two words", "tab\there", 'q"\\', "日本語", "-dash", "a\nb", "\udce9"]


def test_git_applies_the_patch_both_ways(project, tmp_path):
    project.write(
        {f"edit/{name}": f"1\n{n}\n" for n, name in enumerate(NAMES)}
        | {f"move/{name}": f"moved {n}\n" * 9 for n, name in enumerate(NAMES)}
        | {"crlf": "a\r\nb\r\n", "latin": b"\xe9\n", "no-end": "a", "gone": "x\n", "gone empty": ""}
        | {"bin": b"\0\1" * 999, "gone.bin": b"\0gone", "run": "#!\n", "alike": numbered(20)}
        | {"link": Link("a"), "to-link": "f\n", "swap": "file\n", "tricky": "-- a\n@@ -1 +1 @@\n"}
    )
    copy = tmp_path / "copy"
    shutil.copytree(project.root, copy, symlinks=True)
    start = project.exact()
    with project.turn():
        project.write(
            {f"edit/{name}": f"2\n{n}\n" for n, name in enumerate(NAMES)}
            | {"crlf": "a\r\nc\r\n", "latin": b"\xe8\n", "no-end": "b", "gone": None}
            | {"gone empty": None, "new empty": "", "bin": b"\0\2" * 999, "new.bin": b"\0new"}
            | {"gone.bin": None, "alike": None, "much alike": numbered(20, l3="x")}
            | {"link": Link("b"), "to-link": Link("c"), "swap": FOLDER, "swap/in": "inside\n"}
            | {"tricky": "GIT binary patch\n"}
        )
        project.move("move", "moved")
        for name in ("run", "much alike"):
            (project / name).chmod(0o755)

    patch = project.cli("diff", encoding=None).stdout
    git(copy, "apply", "--whitespace=nowarn", input=patch)
    assert trees.exact(copy) == project.exact()
    assert b"rename from alike\nrename to much alike\n" in patch
    assert patch.count(b"\nrename from ") == len(NAMES) + 1
    assert project.call("diff")["patch"].encode(errors="surrogateescape") == patch

    git(copy, "apply", "--reverse", "--whitespace=nowarn", "--exclude=to-link", input=patch)
    assert trees.differing(trees.exact(copy), start) == {"to-link"}


def test_stat_counts_lines_and_shows_renames(project):
    project.write({"a": numbered(20), "b": "1\n"})
    project.agent_writes({"a": None, "c": numbered(20, l1=None), "b": "2\n3\n", "d": b"\0"})
    result = project.call("diff", stat=True)
    assert statuses(result) == {"b": "modified", "c": "renamed", "d": "added"}
    assert result["lines"] == {"b": {"added": 2, "removed": 1}, "c": {"added": 0, "removed": 1}}


def test_diff_of_an_open_turn_is_up_to_date(project):
    project.call("begin")
    project.write({"a": "1\n"})
    assert "+1\n" in project.call("diff")["patch"]
