"""See, and break, each system call by which a worker changes a file: SQLite's and libgit2's too."""

import contextlib
import re
import subprocess
import tempfile
from collections import Counter
from itertools import groupby
from typing import NamedTuple

WRITES = ("write", "pwrite64", "ftruncate", "sendfile")
SYNCS = ("fsync", "fdatasync", "syncfs")
NAMING = tuple(
    name + suffix
    for name in ("rename", "link", "symlink", "unlink", "mkdir")
    for suffix in ("", "at")
) + ("renameat2", "rmdir")
CHANGING = (*WRITES, *SYNCS, *NAMING, "openat", "chmod", "fchmod", "fchmodat")

_LINE = re.compile(r"(\w+)\((.*)\) += (.*)")
_PATH = re.compile(r'\d+<(/.*?)>|"(/.*?)"')


class Call(NamedTuple):
    name: str
    number: int
    """Among the calls of this name."""
    paths: list[str]
    outcome: str
    creates: bool

    @property
    def broken(self):
        return self.outcome == "?" or "(INJECTED)" in self.outcome


@contextlib.contextmanager
def traced(pid, inject=None):
    """Yields a list that, after the block, has the calls. `inject` is as for `strace -e inject`."""
    calls = []
    with tempfile.NamedTemporaryFile("r") as log:
        known = ",".join(f"?{name}" for name in CHANGING)
        command = ["strace", "-y", "-s0", f"-o{log.name}", f"-etrace={known}", f"-p{pid}"]
        command += [f"-einject={inject}"] if inject else []
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as strace:
            assert "attached" in (said := strace.stderr.readline()), said
            try:
                yield calls
            finally:
                strace.terminate()
        counts = Counter()
        for match in filter(None, map(_LINE.match, log)):
            name, arguments, outcome = match.groups()
            counts[name] += 1
            paths = ["".join(groups) for groups in _PATH.findall(arguments)]
            calls.append(Call(name, counts[name], paths, outcome, "O_CREAT" in arguments))


def points(calls):
    """The calls that can change something."""
    return [call for call in calls if call.paths and (call.name != "openat" or call.creates)]


def thinned(calls):
    """Of each run of like calls on one file, as when SQLite writes pages, only the two ends."""
    runs = ([*run] for _, run in groupby(calls, lambda call: (call.name, call.paths)))
    return [call for run in runs for call in run[:1] + run[1:][-1:]]
