"""Where git has an opinion, ours is the same."""

import os
import random
import subprocess

import pytest
from hypothesis import settings

from tests.support import trees
from tests.support.project import Project

SEEDS = range(settings().max_examples // 2)
NAMES = ["a", "b", "ab", "A", "a.o", "b.c", ".h", "a b", "[a]", "#a", "!a", "é"]
PARTS = [*NAMES, "*", "*", "**", "?", "*.o", "a*", "*b", "?b", "[ab]", "[!a]*", "[a-c].*", "\\#a"]
PARTS += ["\\!a", "\\[a]", "a\\ b", "[[:upper:]]", "[a"]


def random_rules(rng):
    def rule():
        body = "/".join(rng.choices(PARTS, k=rng.choice([1, 1, 1, 2, 2, 3])))
        before = rng.choice(["", "", "!"]) + rng.choice(["", "", "/"])
        return before + body + rng.choice(["", "", "", "/", " "])

    ending = rng.choice(["\n", "\r\n"])
    rules = ending.join(rng.choice([rule(), rule(), rule(), "", "# note"]) for _ in range(6))
    return rng.choice(["", "", "\ufeff"]) + rules


@pytest.mark.parametrize("seed", SEEDS)
def test_ignore_verdicts_agree_with_check_ignore(project, seed):
    rng = random.Random(seed)
    project.commit()
    ignore_case = rng.choice([True, False, False])
    project.git("config", "core.ignoreCase", str(ignore_case))
    paths = {"/".join(rng.choices(NAMES, k=rng.randint(1, 4))) for _ in range(150)}
    folders = {path[:at] for path in paths for at, char in enumerate(path) if char == "/"}
    files = sorted(paths - folders)
    project.write(dict.fromkeys(files, "0"))
    tracked = rng.sample(files, 3)
    project.git("--literal-pathspecs", "add", "--force", "--", *tracked)
    if ignore_case:
        tracked = [path for path in files if path.lower() in map(str.lower, tracked)]

    for round_number in range(3):
        places = ["", ".git/info/", *(f"{name}/" for name in rng.sample(sorted(folders), 4))]
        rules = {place + ("exclude" if ".git" in place else ".gitignore") for place in places}
        project.write({path: random_rules(rng) for path in sorted(rules)})
        ended = project.agent_writes(dict.fromkeys(files, f"round {round_number}"))

        # With the index, check-ignore would take `[a]` for a glob of tracked paths.
        asked = b"".join(os.fsencode(f"./{path}\0") for path in files)
        answer = project.git(
            "check-ignore", "--no-index", "--stdin", "-z", input=asked, check=False
        )
        ignored = {path.removeprefix("./") for path in os.fsdecode(answer).split("\0")} - {*tracked}
        assert {file["path"] for file in ended["files"]} == set(files) - ignored
        assert ended["unprotected"] == []


def random_edit(rng, tree, serial):
    """Edits, a new file, a deletion or a rename. Like code, the texts repeat some lines."""

    def lines(count):
        return [rng.choice(["\n", "}\n", *[f"line {rng.random()}\n"] * 6]) for _ in range(count)]

    path, action = rng.choice(sorted(tree) or [None]), rng.random()
    if path is None or action < 0.1:
        return {f"f{serial}": "".join(lines(40))}
    if action < 0.15:
        return {path: None}
    text = tree[path].splitlines(keepends=True)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text) + 1)
        text[at : at + rng.randint(0, 2)] = lines(rng.randint(0, 3))
    return {path: None, f"f{serial}": "".join(text)} if action < 0.25 else {path: "".join(text)}


@pytest.mark.parametrize("seed", SEEDS)
def test_undoing_an_older_turn_agrees_with_git_revert(project, tmp_path, seed):
    rng = random.Random(seed)
    twin = Project(tmp_path / "twin")
    first = random_edit(rng, {}, "a") | random_edit(rng, {}, "b")
    project.write(first)
    twin.commit(first)
    for turn in range(1, 7):
        edit = random_edit(rng, project.tree(), turn)
        project.agent_writes(edit)
        twin.commit(edit)

    compared = 0
    for turn in range(1, 7):
        try:
            twin.git("revert", "--no-commit", f"HEAD~{6 - turn}", stderr=subprocess.DEVNULL)
            expected = twin.tree()
        except subprocess.CalledProcessError:
            expected = None
        twin.git("reset", "--quiet", "--hard")
        plan = project.send("undo", {"turn": turn, "dryRun": True}, str(project.root))
        if expected is not None and plan["ok"]:
            touched = trees.differing(expected, project.tree())
            project.undo(*touched, turn=turn)
            assert project.tree() == expected
            project.redo(*touched)
            compared += 1
    assert compared
