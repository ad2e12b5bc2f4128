"""The trees to measure on: parts of Debian's linux-source-6.1, and generated ones of odd shapes."""

import functools
import itertools
import os
import random
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.sandbox import git
from unturn.protocol import client
from unturn.workspace.locate import store_of

ARCHIVE = Path("/usr/src/linux-source-6.1.tar.xz")
_serial = itertools.count()


def _linux(part, root, archive):
    if not archive.exists():
        sys.exit(f"{archive} is missing. On Debian: apt-get install linux-source-6.1")
    strip = f"--strip-components={2 if part else 1}"
    subprocess.run(
        ["tar", "-xf", archive, "-C", root, strip, f"linux-source-6.1/{part}"], check=True
    )
    if not part:  # Debian's last lines ignore the whole tree
        rules = (root / ".gitignore").read_text()
        (root / ".gitignore").write_text(rules.partition("#\n# Debian packaging")[0])


def _fill(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.islice(_serial, count):
        text = "".join(f"int value_{number}_{line} = {line};\n" for line in range(60))
        (folder / f"f{number}.c").write_text(text)


def install(folder, packages):
    """As npm does: each package is unpacked beside its place. It has 50 files in 6 folders."""
    for number in range(packages):
        for part in range(5):
            _fill(folder / ".staging" / f"part{part}", 10)
        (folder / ".staging").rename(folder / f"package{number}")


def _with_modules(root, archive):
    _linux("Documentation", root, archive)
    with (root / ".gitignore").open("a") as rules:
        rules.write("node_modules/\n")
    install(root / "node_modules", 3000)


def _generated(tops, root, archive):
    for place in itertools.product(range(tops), range(65), range(75)):
        _fill(root.joinpath(*map(str, place)), 16)


def _wide(root, archive):
    _fill(root / "all", 100_000)


def _deep(root, archive):
    for _ in range(900):
        _fill(root := root / "d", 1)


def _heavy(root, archive):
    _fill(root, 10)
    chance = random.Random(0)
    (root / "random.bin").write_bytes(chance.randbytes(60 << 20))
    rows = (
        f"{number},{chance.random():.16f},{chance.getrandbits(128):x}\n" for number in range(10**6)
    )
    (root / "table.csv").write_text("".join(rows)[: 60 << 20])


RECIPES = {
    "small": (functools.partial(_linux, "samples"), 0.2, 15),
    "medium": (functools.partial(_linux, "Documentation"), 0.3, 10),
    "modules": (_with_modules, 0.3, 10),
    "large": (functools.partial(_linux, ""), 1.0, 10),
    "wide": (_wide, 1.0, 10),
    "deep": (_deep, 0.3, 10),
    "heavy": (_heavy, 0.3, 10),
    "tenth": (functools.partial(_generated, 1), 1.0, 10),
    "huge": (functools.partial(_generated, 10), 1.0, 5),
}
"""How each is made, the seconds between two operations, and the number of rounds."""


def checkout(archive, cache, name):
    """A clean, packed git checkout, kept in `cache` for later runs."""
    root = cache / name
    if not (root / ".git/packed").exists():
        subprocess.run(["rm", "-rf", root], check=True)
        root.mkdir(parents=True)
        RECIPES[name][0](root, archive)
        git(root, "init", "--quiet")
        git(root, "-c", "core.looseCompression=1", "add", "--all")
        git(root, "commit", "--quiet", "--message=all")
        git(root, "repack", "-adq", "--window=0")
        (root / ".git/packed").touch()
    git(root, "reset", "--quiet", "--hard")
    git(root, "clean", "--quiet", "--force", "-d")
    os.sync()
    return root


class Tree:
    """Edits source files chosen at random, but the same ones in every run."""

    def __init__(self, root, pause=0.0, rounds=1):
        self.root, self.pause, self.rounds = root, pause, rounds
        self.tracked = git(root, "ls-files", "-z").decode().split("\0")[:-1]
        self.label = f"{len(self.tracked):,} files"
        if (root / "node_modules").exists():
            self.label += " and `node_modules`"
        self._sources = [
            path
            for path in self.tracked
            if path.endswith((".c", ".h", ".rst", ".yaml"))
            and not (root / path).is_symlink()
            and 1000 < (root / path).stat().st_size < 200_000
        ]
        self._random = random.Random(0)

    def pick(self, count):
        return self._random.sample(self._sources, min(count, len(self._sources)))

    def edit(self, paths, *, at_top=False):
        for path in paths:
            line, text = (
                b"/* edit %d %d */\n" % (os.getpid(), next(_serial)),
                (self.root / path).read_bytes(),
            )
            (self.root / path).write_bytes(line + text if at_top else text + line)

    def read(self, paths):
        return [(self.root / path).read_bytes() for path in paths]

    def warm(self):
        """So that every contender finds the files in memory. Returns their bytes."""
        places = (self.root / path for path in self.tracked)
        return sum(len(place.read_bytes()) for place in places if place.is_file())

    def forget(self):
        """Leave no daemon, and no history."""
        client.stop_daemon()
        shutil.rmtree(store_of(str(self.root)), ignore_errors=True)


@dataclass
class Bench:
    archive: Path
    cache: Path
    scratch: Path
    wanted: list
    paused: dict = field(default_factory=dict)
    """What the suite `turns` has measured, by each tree's label."""

    def trees(self, *names):
        for name in (name for name in names if name in self.wanted):
            root = checkout(self.archive, self.cache, name)
            yield (tree := Tree(root, *RECIPES[name][1:]))
            tree.forget()

    def folder(self):
        """A name that is free."""
        return self.scratch / str(next(_serial))
