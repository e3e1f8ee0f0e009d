"""Draws time against distance from the optimum, one panel for each case."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

# Seconds, and how far the objective is above the optimum, relatively.
Curve = list[tuple[float, float]]

COLUMNS = 3
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ["#0072B2", "#009E73", "#56B4E9", "#000000", "#D55E00", "#E69F00", "#CC79A7", "#888888"]


def frontier(curve: Curve, floor: float) -> Curve:
    """The fits that are nearer than every faster one."""
    kept: Curve = []
    for seconds, excess in sorted(curve):
        if not kept or max(excess, floor) < kept[-1][1]:
            kept.append((seconds, max(excess, floor)))
    return kept


def draw(cases: dict[str, dict[str, Curve]], ours: set[str], floor: float, path: Path) -> None:
    rows = len(cases) // COLUMNS + 1
    figure = Figure(figsize=(3.6 * COLUMNS, 3.1 * rows), layout="constrained")
    for position, (case, curves) in enumerate(cases.items(), 1):
        panel = figure.add_subplot(rows, COLUMNS, position, title=case, xlabel="seconds")
        for (name, curve), colour in zip(curves.items(), COLOURS, strict=False):
            points = frontier(curve, floor)
            style, label = ("o-", f"widemargin {name}") if name in ours else ("s--", name)
            times, distances = [p[0] for p in points], [p[1] for p in points]
            panel.loglog(times, distances, style, color=colour, label=label, markersize=3)
        panel.set_ylim(floor / 2, 1)
        panel.grid(alpha=0.3)
    figure.supylabel("objective above the optimum, relatively")
    key = figure.add_subplot(rows, COLUMNS, len(cases) + 1)
    key.legend(*panel.get_legend_handles_labels(), loc="center", frameon=False)
    key.set_axis_off()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})
