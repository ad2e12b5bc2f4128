"""Measures unturn beside its peers. Times are milliseconds: the median, and the 95th percentile."""

import argparse
import compileall
import os
import platform
import subprocess
import tempfile
from pathlib import Path

import unturn
from tests.benchmarks import agents, capture, chart, commands, editors, store, trees, turns
from tests.support import sandbox
from unturn.protocol import client

SUITES = {
    "turns": turns.turns,
    "rewind": agents.rewind,
    "hooks": agents.hooks,
    "opencode": agents.opencode,
    "first": capture.first,
    "big": turns.big_turn,
    "commands": commands.everywhere,
    "merge": turns.merged_undo,
    "blame": turns.blame,
    "editor": editors.hover,
    "size": store.size,
    "long": store.long_history,
    "exchange": store.exchange,
    "scale": capture.scale,
}

parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
parser.add_argument("--suites", nargs="+", choices=SUITES, default=[*SUITES][:-1])
parser.add_argument("--huge", action="store_true", help="add the suite `scale`: 780,000 files")
parser.add_argument("--trees", nargs="+", choices=trees.RECIPES, help="leave out the other trees")
parser.add_argument("--chart", type=Path, help="draw the suite `turns` into this SVG file")
parser.add_argument("--archive", type=Path, default=trees.ARCHIVE, help="of the Linux source")
parser.add_argument("--cache", type=Path, default=Path(".bench"), help="where the trees are kept")
options = parser.parse_args()
cache = options.cache.resolve()
cache.mkdir(exist_ok=True)

compileall.compile_dir(Path(unturn.__file__).parent, quiet=1)  # as installing it does

with tempfile.TemporaryDirectory(dir=cache) as scratch:
    os.environ.update(sandbox.environment(Path(scratch, "home")))
    bench = trees.Bench(options.archive, cache, Path(scratch), options.trees or [*trees.RECIPES])
    print(__doc__, f"{os.cpu_count()} cores, Python {platform.python_version()}.")
    for program in ("git", "jj"):
        subprocess.run([program, "--version"], check=True)
    try:
        for name in dict.fromkeys(options.suites + ["scale"] * options.huge):
            SUITES[name](bench)
            if name == "turns" and options.chart:
                chart.draw(bench.paused, options.chart)
    finally:
        client.stop_daemon()
