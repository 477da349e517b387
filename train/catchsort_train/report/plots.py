"""The report's plots, as SVG in data addresses."""

import base64
import io
from collections.abc import Mapping, Sequence

from matplotlib import rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Curve = tuple[Sequence[float], Sequence[float]]


def roc_plot(curves: Mapping[str, Curve], labels: Sequence[str]) -> str:
    axes = Figure(figsize=(4.2, 3.8)).subplots()
    axes.plot([0, 1], [0, 1], color="0.75", linestyle=":")
    for name, curve in curves.items():
        axes.plot(*curve, label=name)
    axes.set(
        xlabel=f"share of {labels[0]} called {labels[1]}", ylabel=f"share of {labels[1]} found", title="ROC"
    )
    axes.legend(loc="lower right", frameon=False)
    return _address(axes)


def trade_plot(points: Mapping[str, tuple[float, float, tuple[float, float]]], chosen: str | None) -> str:
    """Each point is a latency, a balanced accuracy and its interval. Points are numbered as in the table."""
    axes = Figure(figsize=(8, 4.2)).subplots()
    for number, (name, (latency, value, (low, high))) in enumerate(points.items(), 1):
        colour = "#1b7f3b" if name == chosen else "#1769aa"
        axes.plot([latency, latency], [low, high], color=colour, alpha=0.25)
        axes.plot(latency, value, "o", color=colour, markersize=13)
        axes.text(latency, value, str(number), color="white", ha="center", va="center_baseline", fontsize=8)
        axes.plot([], [], " ", label=f"{number}  {name}")
    axes.axhline(0.5, color="0.75", linestyle=":")
    axes.set(
        xscale="log", xlabel="milliseconds for one view, on one core", ylabel="balanced accuracy per animal"
    )
    axes.xaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8, handlelength=0)
    return _address(axes)


def _address(axes: Axes) -> str:
    axes.spines[["top", "right"]].set_visible(False)
    svg = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    with rc_context({"svg.hashsalt": "catchsort"}):
        axes.figure.savefig(svg, format="svg", bbox_inches="tight", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
