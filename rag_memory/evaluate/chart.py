"""Draws the tokens of memory against turns."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator


def write_chart(tokens: Mapping[str, Sequence[int]], file: Path) -> None:
    """An SVG with one line for each strategy."""
    figure = Figure(figsize=(9, 4.8), layout="constrained")
    axes = figure.subplots()
    # Strategies often coincide, and dashes let one line show through another.
    styles = cycle(["-", "--", "-.", ":"])
    for memory, sizes in sorted(tokens.items(), key=lambda line: -line[1][-1]):
        axes.plot(range(1, len(sizes) + 1), sizes, linestyle=next(styles), linewidth=2, label=memory)
    axes.set(title="Memory in each prompt", xlabel="Turn", ylabel="Tokens")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside right center", frameon=False, handlelength=3)
    # With fixed ids and no date, equal figures give an equal file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "memory"}):
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
