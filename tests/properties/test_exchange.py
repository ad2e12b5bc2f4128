"""Any history survives packing, and the way to another copy."""

import random
import shutil

import pytest
from dulwich.pack import apply_delta
from hypothesis import given
from hypothesis import strategies as st

from tests.support.project import Project
from tests.support.trees import FOLDER, Link, differing, write
from unturn.store.deltas import delta

LINES = [
    b"a\n",
    b"b\n",
    b"c\r\n",
    b"\r",
    b"d",
    b"\xff\n",
    b"e" * 200 + b"\n",
    b"f" * 70_000 + b"\n",
]
TEXTS = st.lists(st.sampled_from(LINES), max_size=12).map(b"".join)


@given(TEXTS, TEXTS)
def test_a_delta_gives_the_target(base, target):
    assert b"".join(apply_delta(base, delta(base, target))) == target


def change(project, rng):
    for _ in range(rng.randrange(4)):
        path = rng.choice(["a", "b", "d/a", "d/b", "d/e/f", "caf\udce9"])
        lines = b"".join(rng.choices(LINES[:7], k=rng.randrange(30)))
        write(
            project.root, {path: rng.choice([lines, lines, lines, b"\0", None, Link("a"), FOLDER])}
        )
        if (project / path).is_file() and not (project / path).is_symlink() and rng.random() < 0.2:
            (project / path).chmod(rng.choice([0o755, 0o600]))


def travel(project, command, wanted, **options):
    if project.exact() != wanted:
        with project.touching_only(*differing(project.exact(), wanted)):
            project.call(command, **options)
    assert project.exact() == wanted


@pytest.mark.parametrize("seed", range(12))
def test_every_state_is_reached_in_a_copy_made_at_any_turn(project, tmp_path, seed):
    rng, states, file = random.Random(seed), [], str(tmp_path / "s.json")
    copied_at = rng.randrange(7)
    change(project, rng)
    for number in range(7):
        if number:
            with project.turn():
                change(project, rng)
        if rng.random() < 0.3:
            project.call("gc")
        states.append(project.exact())
        if number == copied_at:
            shutil.copytree(project.root, tmp_path / "elsewhere/copy", symlinks=True)
    project.call("export", output=file)
    copy = Project(tmp_path / "elsewhere/copy")
    applied = len(copy.call("import", file=file)["applied"])
    assert states[applied] == states[copied_at]
    copy.call("gc")
    for place in (copy, project):
        travel(place, "redo", states[6], to=6)
        for number in reversed(range(6)):
            travel(place, "undo", states[number], to=number)
