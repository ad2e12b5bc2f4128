"""Boundaries, undo and redo. The contenders take turns, on the same files."""

import contextlib
import random

from tests.benchmarks.clients import FACES, faces
from tests.benchmarks.measure import Timings, table
from tests.benchmarks.peers import PEERS, ShadowGit
from tests.support.sandbox import git

NONE, TEN, BOTH, BEGIN = OPERATIONS = ["No change", "Snapshot of ten", "Undo plus redo", "`begin`"]
TARGETS = {"small": (1, 2, 1), "medium": (5, 4, 2), "large": (50, 20, 6)}
_PEERS_PAUSE = 0.2
"""They have no work in the background, and a longer pause would only cool their caches."""


def turns(bench):
    shadow, *others = names = [peer.name for peer in PEERS]
    paused, hurried = [], []
    for tree in bench.trees("small", "medium", "modules", "large"):
        targets = [*TARGETS.get(tree.root.name, TARGETS["medium"]), 0.33]
        with contenders(bench, tree, PEERS) as everyone:
            for rows, timings in ((paused, Timings(tree.pause)), (hurried, Timings())):
                play(tree, timings, *everyone)
                bench.paused.setdefault(tree.label, timings)
                for what, target in zip(OPERATIONS, targets, strict=True):
                    cells = [timings.cell((name, what)) for name in (*names, *FACES)]
                    fastest = min(((name, what) for name in others), key=timings.median)
                    ratios = [timings.ratio(k, ("LSP", what)) for k in ((shadow, what), fastest)]
                    ratios[0] += f" ({target}x)" if timings.pause else ""
                    rows.append([tree.label if what == NONE else "", what, *cells, *ratios])
    header = ["", "", *names, *FACES, "LSP against shadow git", "Against the faster other"]
    table("With pauses (targets in brackets)", header, paused)
    table("Back to back", header, hurried)


@contextlib.contextmanager
def contenders(bench, tree, kinds):
    with contextlib.ExitStack() as stack:
        peers = [
            stack.enter_context(contextlib.closing(k(tree.root, bench.folder()))) for k in kinds
        ]
        yield peers, stack.enter_context(faces(tree.root))


def play(tree, timings, peers, both):
    for _ in range(tree.rounds):
        paths = tree.pick(10)
        both[0]("status")  # so that no peer works beside our audit
        with timings.pausing(min(timings.pause, _PEERS_PAUSE)):
            for peer in peers:
                _peers_round(timings, peer, tree, paths)
        for face in both:
            _our_round(timings, face, tree, paths)
    for each in (*peers, *both):
        timings.add_up((each.name, BOTH), (each.name, "undo"), (each.name, "redo"))


def _peers_round(timings, peer, tree, paths):
    peer.snapshot()
    before = timings.time((peer.name, NONE), peer.snapshot), tree.read(paths)
    timings.samples[peer.name, BEGIN] = timings.samples[peer.name, NONE]
    timings.rest()
    tree.edit(paths)
    after = timings.time((peer.name, TEN), peer.snapshot, rested=True), tree.read(paths)
    for verb, (snapshot, contents) in (("undo", before), ("redo", after)):
        timings.time((peer.name, verb), getattr(peer, verb), snapshot, paths)
        assert tree.read(paths) == contents


def _our_round(timings, face, tree, paths):
    face("begin")
    timings.time((face.name, NONE), face, "end")
    timings.time((face.name, BEGIN), face, "begin")
    timings.rest()
    before = tree.read(paths)
    tree.edit(paths)
    timings.time((face.name, TEN), face, "end", rested=True)
    for verb, contents in (("undo", before), ("redo", tree.read(paths))):
        timings.time((face.name, verb), face, verb)
        assert tree.read(paths) == contents


def big_turn(bench):
    for tree in bench.trees("large"):
        timings, paths = Timings(2), tree.pick(10_000)
        with contenders(bench, tree, [ShadowGit]) as ([shadow], (face, _)):
            for _ in range(3):
                face("begin")
                tree.edit(paths)
                timings.time(("LSP", "Snapshot"), face, "end")
                timings.time(("LSP", "Undo"), face, "undo")
                face("status")
                before = shadow.snapshot()
                tree.edit(paths)
                timings.time(("git", "Snapshot"), shadow.snapshot)
                timings.time(("git", "Undo"), shadow.undo, before, paths)
        rows = [
            [what, timings.cell(("git", what)), timings.cell(("LSP", what))]
            + [timings.ratio(("git", what), ("LSP", what))]
            for what in ("Snapshot", "Undo")
        ]
        header = ["", "Shadow git", "LSP", "Faster by (target: 1x)"]
        table(f"A turn that changes {len(paths):,} of {tree.label}", header, rows)


def merged_undo(bench):
    for tree in bench.trees("small"):
        timings = Timings(tree.pause)
        with faces(tree.root) as both:
            for _ in range(tree.rounds):
                paths = tree.pick(10)
                for face, kind in ((face, kind) for face in both for kind in ("plain", "merged")):
                    face("begin")
                    tree.edit(paths)
                    face("end")
                    tree.edit(paths if kind == "merged" else [], at_top=True)
                    timings.time((face.name, kind), face, "undo")
        rows = [
            [name, timings.cell((name, "plain")), timings.cell((name, "merged"))]
            + [timings.ratio((name, "merged"), (name, "plain"))]
            for name in FACES
        ]
        header = ["", "Plain", "All ten merged", "Costs (target: at most 2x)"]
        table(f"Undo of ten among {tree.label}", header, rows)


def blame(bench):
    for source in bench.trees("small"):
        _blame(source, bench.folder())


def _blame(source, root):
    rng, timings = random.Random(0), Timings(source.pause)
    root.mkdir()
    lines = b"".join(source.read(source.pick(100))).splitlines(keepends=True)[:5000]
    git(root, "init", "--quiet")

    def commit():
        (root / "file").write_bytes(b"".join(lines))
        git(root, "add", "file")
        git(root, "commit", "--quiet", "--message=edit")

    commit()
    with faces(root) as both:
        for turn in range(200):
            both[0]("begin")
            for at in rng.sample(range(len(lines)), 3):
                lines[at] = b"turn %d wrote %d\n" % (turn, at)
            commit()
            both[0]("end")
        git(root, "repack", "-adq")
        for _ in range(source.rounds):
            timings.time("git", git, root, "blame", "file")
            for face in both:
                timings.time(face.name, face, "blame", path="file")
    rows = [
        [name, timings.cell("git"), timings.cell(name), timings.ratio("git", name)]
        for name in FACES
    ]
    header = ["", "`git blame`", "`blame`", "Faster by (target: 1x)"]
    table(f"Blame of {len(lines):,} lines that 200 turns changed", header, rows)
