"""The figures of a run's report."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from edacore.linkage import Linkage
from islands.reports import plots
from islands.reports.drawing import Maker, colour, label, scale_to
from islands.result import Result

MAX_NAMED = 10  # islands; more are told apart by their models
MAX_CELLS = 256  # along a side of the table of migrants
CLOSE_UP = 100  # variables


def draw(result: Result, make: Maker) -> dict[str, Figure]:
    def panels(name: str, height: float) -> list[Axes]:
        figures[name] = make(figsize=(11, height), layout="constrained")
        return list(figures[name].subplots(1, 2))

    figures: dict[str, Figure] = {}
    if result.fun is None:
        return figures
    _progress(result, *panels("progress", 4))
    if np.ndim(result.fun):
        figures["front"] = make(figsize=(7, 5), layout="constrained")
        plots.front(result, figures["front"].add_subplot(projection="3d" if result.fun.shape[1] == 3 else None))
    if result.migrations:
        for field, axes in zip(("migrants", "improvements"), panels("migration", 4.6), strict=True):
            _routes(result, field, axes)
    if result.linkage and len(result.linkage.pairs):
        _linkage(result, *panels("linkage", 5.2))
    return figures


def _progress(result: Result, left: Axes, right: Axes) -> None:
    models, several = [island.model for island in result.islands], np.ndim(result.fun) > 0
    names = [f"{index} {model}" for index, model in enumerate(models)]
    groups = names if len(models) <= MAX_NAMED else models
    kinds = list(dict.fromkeys(groups))
    members = [[index for index, group in enumerate(groups) if group == kind] for kind in kinds]
    handles = [Line2D([], [], color=colour(at), linewidth=3) for at in range(len(kinds))]
    labels = [label(kind) + f" ({len(own)})" * (groups is models) for kind, own in zip(kinds, members, strict=True)]
    if several:
        plots.hypervolume(result, left)
    else:
        plots.progress(result, left)
        for line, group in zip(left.lines[1:], groups, strict=True):
            line.set(color=colour(kinds.index(group)), linewidth=1.2 if groups is names else 0.6)
        scale_to(left, (value for line in left.lines for value in np.asarray(line.get_ydata(), float)))
        handles, labels = [left.lines[0], *handles], ["all islands", *labels]
    totals = (np.sum([result.history[f"evaluations_{index}"] for index in own], axis=0) for own in members)
    history = result.history | {f"evaluations_{at}": total.tolist() for at, total in enumerate(totals)}
    plots.shares(replace(result, history=history, islands=result.islands[: len(kinds)]), right)
    for at, band in enumerate(right.collections):
        band.set(facecolor=colour(at))
    for axes in (left, right):
        if legend := axes.get_legend():
            legend.remove()
        axes.xaxis.set(major_locator=MaxNLocator(5, integer=True), major_formatter=StrMethodFormatter("{x:,.0f}"))
    right.figure.legend(handles, labels, loc="outside right upper", frameon=False, ncols=1 + len(labels) // 16)


def _routes(result: Result, field: str, axes: Axes) -> None:
    count = len(result.islands)
    cells = min(count, MAX_CELLS)
    table = np.zeros((cells, cells))
    for route in result.migrations:
        table[route.source * cells // count, route.target * cells // count] += getattr(route, field)
    extent, top = (-0.5, count - 0.5, count - 0.5, -0.5), max(table.max(), 1)
    shown = axes.imshow(table, "Blues", vmin=0, vmax=top, extent=extent, interpolation="nearest")
    title = "Migrants sent" if field == "migrants" else "Migrants that improved on what the receiver knew"
    axes.set(title=title, xlabel="to island", ylabel="from island")
    if count > MAX_NAMED:
        axes.figure.colorbar(shown, ticks=MaxNLocator(integer=True))
        return
    names = [label(f"{index} {island.model}") for index, island in enumerate(result.islands)]
    axes.set(xticks=range(count), yticks=range(count), yticklabels=names)
    for route in result.migrations:
        value = getattr(route, field)
        ink = "white" if value > 0.6 * top else "black"
        axes.text(
            route.target, route.source, f"{value:,}", color=ink, size=min(10, 64 / count), ha="center", va="center"
        )


def groups_of(linkage: Linkage) -> list[np.ndarray]:
    """The variables that strong links connect, the largest group first, each ordered so that neighbours are near.

    Weak links would join everything, so the threshold is the one that gives the most groups.
    """
    choices = (_groups(linkage, share * linkage.weights.max()) for share in (0.5, 0.75, 1))
    return max(choices, key=lambda groups: sum(len(group) > 1 for group in groups))


def _groups(linkage: Linkage, least: float) -> list[np.ndarray]:
    from scipy.sparse import csgraph, csr_matrix

    first, second = linkage.pairs[linkage.weights >= least].T
    graph = csr_matrix((np.ones(2 * len(first)), (np.r_[first, second], np.r_[second, first])), (linkage.n,) * 2)
    order, group = csgraph.reverse_cuthill_mckee(graph, True), csgraph.connected_components(graph)[1]
    parts = np.split(order[np.argsort(group[order], kind="stable")], np.cumsum(np.bincount(group))[:-1])
    return sorted(parts, key=lambda part: -len(part))


def _linkage(result: Result, left: Axes, right: Axes) -> None:
    linkage = result.linkage
    assert linkage
    shown = min(linkage.n, CLOSE_UP)
    pairs = np.argsort(np.concatenate(groups_of(linkage)))[linkage.pairs]
    near = (pairs < shown).all(axis=1)
    plots.linkage(result, left)
    plots.linkage(replace(result, linkage=Linkage(shown, pairs[near], linkage.weights[near])), right)
    title = "Linked variables side by side" + f": the first {shown}" * (shown < linkage.n)
    right.set(title=title, xlabel="place in the new order", ylabel="place in the new order")
    for axes in (left, right):
        axes.locator_params(integer=True)
        axes.collections[0].set(rasterized=True)
    right.figure.colorbar(right.collections[0], label="weight", shrink=0.8)
