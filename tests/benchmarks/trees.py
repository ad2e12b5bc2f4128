"""Real trees to measure on: parts of Debian's linux-source-6.1."""

import itertools
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.sandbox import git

ARCHIVE = Path("/usr/src/linux-source-6.1.tar.xz")
PARTS = {"small": "samples", "medium": "Documentation", "large": ""}
_serial = itertools.count()


def checkout(archive, cache, size):
    """A clean, packed git checkout, kept in `cache` for later runs."""
    root = cache / size
    if not (root / ".git/packed").exists():
        if not archive.exists():
            sys.exit(f"{archive} is missing. On Debian: apt-get install linux-source-6.1")
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir(parents=True)
        part = PARTS[size]
        strip = f"--strip-components={2 if part else 1}"
        subprocess.run(
            ["tar", "-xf", archive, "-C", root, strip, f"linux-source-6.1/{part}"], check=True
        )
        if not part:  # Debian's last lines ignore the whole tree
            rules = (root / ".gitignore").read_text()
            (root / ".gitignore").write_text(rules.partition("#\n# Debian packaging")[0])
        git(root, "init", "--quiet")
        git(root, "-c", "core.looseCompression=1", "add", "--all")
        git(root, "commit", "--quiet", "--message=linux")
        git(root, "repack", "-adq", "--window=0")
        (root / ".git/packed").touch()
    git(root, "reset", "--quiet", "--hard")
    os.sync()
    return root


class Editor:
    """Edits source files chosen at random, but the same ones in every run."""

    def __init__(self, root):
        self.root = root
        tracked = git(root, "ls-files", "-z").decode().split("\0")[:-1]
        self.files = len(tracked)
        self._sources = [
            path
            for path in tracked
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
