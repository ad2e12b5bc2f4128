"""Measures unturn beside its peers. Times are milliseconds: the median, and the 95th percentile."""

import argparse
import compileall
import os
import platform
import tempfile
from pathlib import Path

import unturn
from tests.benchmarks import agents, editors, store, suites, trees
from tests.support import sandbox
from unturn.protocol import client

EVERY_SIZE = [*trees.PARTS]
SUITES = {
    "turns": (suites.turns, EVERY_SIZE),
    "merge": (suites.merged_undo, ["small", "large"]),
    "blame": (suites.blame, ["small"]),
    "commands": (suites.commands, ["small", "large"]),
    "hooks": (agents.hooks, EVERY_SIZE),
    "opencode": (agents.opencode, ["medium"]),
    "editor": (editors.hover, ["small", "large"]),
    "size": (store.size, ["small"]),
    "long": (store.long_history, ["small"]),
    "exchange": (store.exchange, ["small"]),
    "first": (suites.first_capture, ["large"]),
    "big": (suites.big_turn, ["large"]),
}
PAUSES = {"small": 0.2, "medium": 0.3, "large": 1.0}

parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
parser.add_argument("--suites", nargs="+", choices=SUITES, default=[*SUITES])
parser.add_argument("--sizes", nargs="+", choices=EVERY_SIZE, help="default: each suite's own")
parser.add_argument("--rounds", type=int, default=11)
parser.add_argument("--archive", type=Path, default=trees.ARCHIVE)
parser.add_argument("--cache", type=Path, default=Path(".bench"), help="where the trees are kept")
options = parser.parse_args()
cache = options.cache.resolve()
cache.mkdir(exist_ok=True)

compileall.compile_dir(Path(unturn.__file__).parent, quiet=1)  # as installing it does

with tempfile.TemporaryDirectory(dir=cache) as scratch:
    os.environ.update(sandbox.environment(Path(scratch, "home")))
    version = sandbox.git(cache, "--version").decode().strip()
    print(__doc__, f"{os.cpu_count()} cores, Python {platform.python_version()}, {version}.")
    try:
        for name in options.suites:
            suite, sizes = SUITES[name]
            for size in options.sizes or sizes:
                root = trees.checkout(options.archive, cache, size)
                suite(root, Path(scratch), size, options.rounds, PAUSES[size])
                client.stop_daemon()
    finally:
        client.stop_daemon()
