"""The first capture, the daemon's memory, and how they grow with the project."""

import contextlib
import os
import time

from tests.benchmarks.clients import CommandLine, daemon_memory, daemon_time
from tests.benchmarks.measure import Timings, table, times
from tests.benchmarks.peers import PEERS, Jujutsu, ShadowGit
from tests.benchmarks.turns import OPERATIONS, contenders, play
from tests.support.sandbox import git
from unturn.protocol import client
from unturn.workspace.locate import store_of

_IDLE_SECONDS = 15


def _capture(tree, timings, key):
    """Notes the daemon's memory too, and returns the bytes of new disk."""
    tree.forget()
    os.sync()
    timings.time(key, face := CommandLine(tree.root), "begin")
    face("end")
    face("status")
    time.sleep(1)
    timings.samples[key, "memory"].append(daemon_memory())
    own = (path.stat() for path in store_of(str(tree.root)).rglob("*"))
    return sum(status.st_blocks * 512 for status in own if status.st_nlink == 1)


@contextlib.contextmanager
def _without_git(root):
    os.rename(root / ".git", aside := root.with_name(f"{root.name}.git"))
    try:
        yield
    finally:
        os.rename(aside, root / ".git")


def first(bench):
    for tree in bench.trees("large"):
        timings, root, size, disk = Timings(), tree.root, tree.warm(), {}
        for _ in range(3):
            client.stop_daemon()
            for peer in PEERS:
                timings.time(peer.name, peer, root, bench.folder()).close()
            disk["checkout"] = _capture(tree, timings, "checkout")
        before = daemon_time()
        time.sleep(_IDLE_SECONDS)
        idle = daemon_time() - before
        client.stop_daemon()
        timings.time("again", CommandLine(root), "begin")
        with _without_git(root):
            disk["plain"] = _capture(tree, timings, "plain")
            tree.forget()
            git(root, "init", "--quiet", "--bare", empty := bench.folder())
            timings.time("add", git, root, "--git-dir", empty, "--work-tree", root, "add", "--all")
            os.sync()
            timings.time("jj plain", Jujutsu, root, None, borrowing=False).close()

        def ours(key, peer, target, timings=timings, disk=disk, size=size):
            memory = f"{timings.median((key, 'memory')):.0f} MB"
            against = f"{timings.ratio(peer, key)} {target}"
            return [timings.cell(key), against, f"{disk[key] / size:.1%}", memory]

        rows = [
            ["A git checkout", "unturn", *ours("checkout", "jj", "jj (3x)")],
            *(["", peer.name, timings.cell(peer.name), "", "", ""] for peer in PEERS),
            ["A plain folder", "unturn", *ours("plain", "add", "`git add` (2x)")],
            ["", "`git add -A`", timings.cell("add"), "", "", ""],
            ["", "jj", timings.cell("jj plain"), "", "", ""],
            ["A known checkout, a new daemon", "unturn", timings.cell("again"), "", "", ""],
        ]
        header = ["", "", "Time", "Faster by (target)", "New disk (5%)", "Memory (120 MB)"]
        table(f"First capture of {tree.label}, daemon start included", header, rows)
        print(f"\nIdle for {_IDLE_SECONDS} s, the daemon used {idle:.0f} ms of processor time.")


def scale(bench):
    columns = {}
    for tree in bench.trees("tenth", "huge"):
        timings = columns[tree.label] = Timings(tree.pause)
        tree.warm()
        _capture(tree, timings, "first")
        # No pause of a second would hide the audit of so many files.
        timings.pause = tree.pause * max(len(tree.tracked) / 100_000, 1)
        with contenders(bench, tree, [ShadowGit]) as (peers, (face, _)):
            play(tree, timings, peers, [face])
    few, many = columns.values()
    keys = {"First capture": "first", "Memory, MB": ("first", "memory")}
    keys |= {what: ("LSP", what) for what in OPERATIONS}
    keys |= {f"Shadow git: {what.lower()}": (ShadowGit.name, what) for what in OPERATIONS[:3]}
    rows = [
        [label, few.cell(key), many.cell(key), times(many.median(key) / few.median(key))]
        for label, key in keys.items()
    ]
    table("Ten times the files", ["", *columns, "Grows by"], rows)
