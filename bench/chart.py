"""Draws our ratio to the rival, a line for each work and a dot for each of its sizes."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from page import Tables

INK, DOT, MARK = "#7d8590", "#2f81f7", "#d97706"  # each reads on white and on black
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9, "font.family": "sans-serif"}
STYLE |= dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK)
ELSEWHERE = ("published", "separate run")  # words in the name of a rival that was not timed beside us


def ratios(tables: Tables) -> dict[str, list[tuple[float, bool]]]:
    """By label, each with whether the rival was timed in the same run."""
    works: dict[str, list[tuple[float, bool]]] = {}
    for part, rows in tables.items():
        for row in rows:
            if "Ratio" in row:
                beside = not any(word in row["Rival"] for word in ELSEWHERE)
                label = f"{part.split('_')[0]}: {row['Work']}".replace("`", "")
                works.setdefault(label, []).append((float(row["Ratio"].replace(",", "")), beside))
    return works


def draw(tables: Tables, path: Path) -> None:
    works = ratios(tables)
    with rc_context(STYLE):
        figure = Figure(figsize=(9, 1 + 0.19 * len(works)), layout="constrained")
        axes = figure.subplots()
        for line, dots in enumerate(works.values()):
            values, faces = [value for value, _ in dots], [DOT if beside else "none" for _, beside in dots]
            axes.hlines(line, min(values), max(values), color=DOT, alpha=0.5)
            axes.scatter(values, [line] * len(dots), 26, facecolors=faces, edgecolors=DOT, zorder=3)
        axes.axvline(1, color=INK, linewidth=1)
        axes.axvline(2, color=MARK, linestyle="--")
        axes.text(2, -1.2, "2 ×", color=MARK, ha="center", fontweight="bold")
        axes.set(xscale="log", ylim=(len(works), -1), yticks=range(len(works)), yticklabels=list(works))
        axes.set_xlabel(
            "Times as fast as the rival, a dot for each size\n(hollow: its figure is not from the same run)"
        )
        axes.xaxis.set_major_formatter("{x:,g} ×")
        axes.tick_params(axis="y", length=0)
        axes.grid(color=INK, alpha=0.18)
        axes.spines[["top", "right", "left"]].set_visible(False)
        figure.savefig(path, transparent=True, metadata={"Date": None, "Creator": None})
