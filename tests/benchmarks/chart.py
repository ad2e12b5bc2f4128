"""The figures of the suite `turns`, with pauses, as a picture."""

from tests.benchmarks.measure import figure
from tests.benchmarks.peers import PEERS
from tests.benchmarks.turns import OPERATIONS

_LOOKS = {"LSP": ("unturn, language server", "#0b62a4"), "CLI": ("unturn, command line", "#6fb1e4")}
_LOOKS |= {
    peer.name: (peer.name, grey)
    for peer, grey in zip(PEERS, ("#555555", "#999999", "#d9a441"), strict=True)
}


def draw(timings_by_tree, file):
    from matplotlib import pyplot

    pyplot.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "unturn", "font.size": 9}
    picture, panels = pyplot.subplots(1, 3, figsize=(9, 4.6), sharey=True, layout="constrained")
    for panel, what in zip(panels, OPERATIONS, strict=False):
        for offset, (name, (label, colour)) in enumerate(_LOOKS.items()):
            medians = [timings.median((name, what)) for timings in timings_by_tree.values()]
            places = [6 * tree + offset for tree in range(len(medians))]
            bars = panel.barh(places, medians, 0.9, color=colour, label=label)
            panel.bar_label(bars, [*map(figure, medians)], padding=2, fontsize=8)
        panel.set(title=what, xlabel="milliseconds; shorter is better")
        panel.margins(x=0.15, y=0.01)
        panel.spines[["top", "right"]].set_visible(False)
    labels = [label.replace(" and ", ", and\n").replace("`", "") for label in timings_by_tree]
    panels[0].set_yticks([6 * tree + 2 for tree in range(len(labels))], labels)
    panels[0].invert_yaxis()
    legend = panels[0].get_legend_handles_labels()
    picture.legend(*legend, loc="outside upper center", ncols=5, frameon=False)
    picture.savefig(file, metadata={"Date": None, "Creator": None})
