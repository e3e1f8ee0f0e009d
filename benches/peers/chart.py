"""The charts of the performance page."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

# Seconds, and how far the objective is above the optimum, relatively.
Curve = list[tuple[float, float]]

COLUMNS = 3
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ["#0072B2", "#009E73", "#56B4E9", "#000000", "#D55E00", "#E69F00", "#CC79A7", "#888888"]
MARKERS = "os^DvP*X"


def frontier(curve: Curve, floor: float) -> Curve:
    """The fits that are nearer to the optimum than every faster fit."""
    kept: Curve = []
    for seconds, excess in sorted(curve):
        if not kept or max(excess, floor) < kept[-1][1]:
            kept.append((seconds, max(excess, floor)))
    return kept


def draw_curves(
    cases: dict[str, dict[str, Curve]], ours: set[str], floor: float, path: Path
) -> None:
    """Time against distance from the optimum, one panel for each case."""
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
    save(figure, path)


def draw_speedups(panels: dict[str, dict[str, dict[str, float]]], path: Path) -> None:
    """Takes `[work][peer][case]`: how many times as long as widemargin the peer took."""
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for panel, (work, peers) in zip(axes, panels.items(), strict=True):
        for (peer, ratios), colour, marker in zip(peers.items(), COLOURS, MARKERS, strict=False):
            panel.semilogx(list(ratios.values()), list(ratios), marker, color=colour, label=peer)
        panel.axvline(1, color="black")
        panel.set(title=work, xlabel="a peer's time ÷ widemargin's")
        panel.xaxis.set_major_formatter("{x:g}×")
        panel.grid(alpha=0.3, which="both")
    axes[0].invert_yaxis()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    save(figure, path)


def save(figure: Figure, path: Path) -> None:
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})
