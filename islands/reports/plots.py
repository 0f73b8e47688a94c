"""Figures of a result."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

if TYPE_CHECKING:
    from islands.result import Result

MAX_LEGEND = 12


def overview(result: "Result") -> Figure:
    figure, panels = pyplot.subplots(1, 3, figsize=(13, 4), layout="constrained")
    drawings = (front, hypervolume, shares) if "hypervolume" in result.history else (progress, shares, linkage)
    if np.shape(result.fun)[1:] == (3,):
        panels[0].remove()
        panels[0] = figure.add_subplot(1, 3, 1, projection="3d")
    for draw, axes in zip(drawings, panels, strict=True):
        draw(result, axes)
    return figure


def _labels(result: "Result") -> list[str]:
    return [f"{index} {island.model}" for index, island in enumerate(result.islands)]


def progress(result: "Result", axes: Axes) -> None:
    history = result.history
    axes.step(history["nfev"], history["fun"], where="post", color="0.85", linewidth=5, label="all")
    for index, label in enumerate(_labels(result)):
        axes.step(history["nfev"], history[f"best_{index}"], where="post", linewidth=1.2, label=label)
    axes.set(title="Best value", xlabel="evaluations of the run")
    if len(result.islands) <= MAX_LEGEND:
        axes.legend(fontsize="small")


def front(result: "Result", axes: Axes) -> None:
    """Points for two objectives, or for three on 3D axes; otherwise parallel coordinates."""
    axes.set(title="Front" if result.feasible else "No feasible point")
    if result.fun is None:
        return
    fun = result.fun[np.isfinite(result.fun).all(axis=1)]
    names = [f"fun[{j}]" for j in range(fun.shape[1])]
    if len(names) == (3 if axes.name == "3d" else 2):
        axes.plot(*fun.T, ".", markersize=3)
        axes.set(**dict(zip(("xlabel", "ylabel", "zlabel"), names, strict=False)))
    elif len(fun):
        low, high = fun.min(axis=0), fun.max(axis=0)
        scaled = (fun - low) / np.where(high > low, high - low, 1)
        axes.plot(scaled.T, color="C0", linewidth=0.5, alpha=max(0.1, len(fun) ** -0.3))
        ticks = [f"{name}\n{a:.3g}\nto {b:.3g}" for name, a, b in zip(names, low, high, strict=True)]
        axes.set(xticks=range(len(names)), xticklabels=ticks, yticks=[0, 1], yticklabels=["least", "most"])


def hypervolume(result: "Result", axes: Axes) -> None:
    axes.step(result.history["nfev"], result.history["hypervolume"], where="post", color="0.2")
    axes.set(title="Hypervolume", xlabel="evaluations of the run")


def shares(result: "Result", axes: Axes) -> None:
    totals = np.array([result.history[f"evaluations_{index}"] for index in range(len(result.islands))])
    axes.stackplot(result.history["nfev"], totals / np.maximum(totals.sum(axis=0), 1), labels=_labels(result))
    if "hypervolume" in result.history and len(result.islands) <= MAX_LEGEND:
        axes.legend(fontsize="small")
    axes.set(title="Share of the evaluations so far", xlabel="evaluations of the run", ylim=(0, 1))
    axes.margins(x=0)


def linkage(result: "Result", axes: Axes) -> None:
    axes.set(title="Merged linkage", xlabel="variable", ylabel="variable", aspect="equal")
    if result.linkage:
        n, (first, second), weights = result.linkage.n, result.linkage.pairs.T, np.tile(result.linkage.weights, 2)
        size = max((220 / n) ** 2, 0.5)
        across, down = np.r_[first, second], np.r_[second, first]
        axes.scatter(across, down, size, weights, marker="s", cmap="Greys", vmin=0, vmax=1, lw=0)
        axes.set(xlim=(-0.5, n - 0.5), ylim=(n - 0.5, -0.5))
