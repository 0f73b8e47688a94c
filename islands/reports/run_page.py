"""The report on a run."""

import collections
import reprlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from islands import tables
from islands.reports.markup import document, folded, image, table, text
from islands.reports.numbers import count, number
from islands.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_LISTED = 200  # rows of a table
MAX_VARIABLES = 10_000  # of a point
MAX_BRIEF = 12  # islands in a notebook
DIGITS = 10


def page(result: Result) -> str:
    from matplotlib.figure import Figure

    from islands.reports.run_figures import draw

    figures = draw(result, Figure)
    sections = (_progress, _answer, _islands, _migration, _linkage, _failures)
    return document("Run report", [_facts(result), *(part for make in sections for part in make(result, figures))])


def brief(result: Result) -> str:
    """For a notebook."""
    point = [] if result.x is None or np.ndim(result.fun) else [text("pre", f"x = {_short(result.x)}")]
    more = len(result.islands) - MAX_BRIEF
    rest = [text("p", f"and {count(more, 'more island')}")] if more > 0 else []
    return "".join([_facts(result), *point, table(_island_rows(result)[: 1 + MAX_BRIEF], (1,)), *rest])


def _short(point: Any) -> str:
    shortener = reprlib.Repr()
    shortener.maxdict = shortener.maxlist = 20
    shortener.maxother = 400
    with np.printoptions(threshold=100, edgeitems=8):
        return shortener.repr(point)


def _facts(result: Result) -> str:
    best = (
        ("front", count(len(result.fun), "point"))
        if np.ndim(result.fun)
        else ("best value", number(result.fun, DIGITS))
    )
    facts = [best, ("evaluations", f"{result.nfev:,}"), ("failed", f"{result.n_failures:,}")]
    facts += [("feasible", "yes" if result.feasible else "no"), ("islands", f"{len(result.islands):,}")]
    facts += [("seed", str(result.seed)), ("status", result.message)]
    return table(list(zip(*facts, strict=True)), range(len(facts)))


def _progress(result: Result, figures: "dict[str, Figure]") -> Iterator[str]:
    if "progress" in figures:
        left = "The volume that the front dominates" if np.ndim(result.fun) else "Each island's best own evaluation"
        yield text("h2", "Progress")
        yield image(figures["progress"], f"{left}, and how the evaluations were shared.")


def _answer(result: Result, figures: "dict[str, Figure]") -> Iterator[str]:
    if "front" in figures:
        yield text("h2", "Front")
        yield image(figures["front"], f"The {count(len(result.fun), 'point')} that no other point dominates.")
        ordered = result.fun[np.argsort(result.fun[:, 0])]
        rows = [list(map(number, fun)) for fun in ordered[:: 1 + (len(ordered) - 1) // MAX_LISTED]]
        heading = [f"fun[{j}]" for j in range(ordered.shape[1])]
        yield folded(f"The values of {len(rows):,} of them", [table([heading, *rows], ())])
    elif result.x is not None and result.space:
        yield text("h2", "Best point")
        space, values = result.space, list(tables.entries(result.x, result.space))[:MAX_VARIABLES]
        if space.named:
            listed = table([("variable", "value"), *zip(space.labels, values, strict=False)], (0, 1))
        else:
            words = list(map(str, values))
            listed = text("pre", (" " if max(map(len, words)) > 1 else "").join(words))
        yield listed if space.n <= MAX_LISTED else folded(f"Its {len(values):,} values", [listed])
        if space.n > MAX_VARIABLES:
            yield text("p", f"These are the first {MAX_VARIABLES:,} of {space.n:,} variables.", "note")


def _island_rows(result: Result) -> list[Any]:
    best = "hypervolume" if np.ndim(result.fun) else "own best"
    rows: list[Any] = [("island", "model", "evaluations", "share", best, "migrants sent", "new migrants taken")]
    for index, each in enumerate(result.islands):
        spent = f"{each.evaluations:,}", f"{each.evaluations / max(result.nfev, 1):.1%}"
        rows.append((index, each.model, *spent, number(each.best, 8), f"{each.sent:,}", f"{each.took:,}"))
    return rows


def _islands(result: Result, _: object) -> Iterator[str]:
    yield text("h2", "Islands")
    yield _maybe_folded(_island_rows(result), (1,), f"All {len(result.islands):,} islands")


def _maybe_folded(rows: list[Any], words: tuple[int, ...], summary: str) -> str:
    """A long table shows its start, and the rest on request."""
    if len(rows) <= 1 + MAX_BRIEF:
        return table(rows, words)
    return table(rows[:9], words) + folded(summary, [table(rows, words)])


def _migration(result: Result, figures: "dict[str, Figure]") -> Iterator[str]:
    yield text("h2", "Migration")
    if "migration" not in figures:
        yield text("p", "No migrant was sent.")
        return
    yield image(
        figures["migration"], "Who sent how many migrants to whom, and how many beat its best or entered its front."
    )
    totals: dict[tuple[str, str], Any] = collections.defaultdict(lambda: np.zeros(2, int))
    for route in result.migrations:
        models = result.islands[route.source].model, result.islands[route.target].model
        totals[models] += route.migrants, route.improvements
    ordered = sorted(totals.items(), key=lambda item: -item[1][1])
    rows = [(*models, f"{migrants:,}", f"{improvements:,}") for models, (migrants, improvements) in ordered]
    heading = "from model", "to model", "migrants", "improvements"
    yield _maybe_folded([heading, *rows], (0, 1), f"All {len(rows):,} pairs of models")


def _linkage(result: Result, figures: "dict[str, Figure]") -> Iterator[str]:
    from islands.reports.run_figures import groups_of

    yield text("h2", "Linkage")
    if "linkage" not in figures or not result.linkage or not result.space:
        yield text("p", "No linkage was merged.")
        return
    caption = "The pairs of variables that the islands found to interact. A weight of 1 was shown by a probe or given."
    yield image(figures["linkage"], caption)
    labels, groups = result.space.labels, [np.sort(group) for group in groups_of(result.linkage) if len(group) > 1]
    joined = count(len(groups), "group")
    yield text("p", f"{count(len(result.linkage.pairs), 'pair')}. The strongest form {joined}.")
    rows = [(len(g), ", ".join(labels[at] for at in g[:20]) + ", …" * (len(g) > 20)) for g in groups[:MAX_LISTED]]
    yield _maybe_folded([("size", "variables"), *rows], (1,), f"The {len(rows):,} largest groups")


def _failures(result: Result, _: object) -> Iterator[str]:
    yield text("h2", "Failures")
    if not result.n_failures:
        yield text("p", "No evaluation failed.")
        return
    kept = f" The first {len(result.failures):,} are counted below." * (len(result.failures) < result.n_failures)
    yield text("p", f"{result.n_failures:,} of {count(result.nfev, 'evaluation')} failed.{kept}")
    kinds = collections.Counter(failure.error for failure in result.failures)
    first = {failure.error: failure for failure in reversed(result.failures)}
    for error, times in kinds.most_common(20):
        details = f"x = {_short(first[error].x)}\n\n{first[error].traceback[-10_000:]}".rstrip()
        yield folded(f"{count(times, 'time')}: {error[:300]}", [text("pre", details)])
    if len(kinds) > 20:
        yield text("p", f"And {count(len(kinds) - 20, 'other message')}.", "note")
