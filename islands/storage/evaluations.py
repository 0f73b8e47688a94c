"""evaluations.csv: a line for every evaluation, in the order of payment."""

import csv
import io
from collections.abc import Iterable
from typing import Any

import numpy as np

from edacore.ranking import COST
from islands.evaluation.objective import Objective
from islands.evaluation.receipts import Receipt
from islands.tables import cell


def heading(objective: Objective) -> bytes:
    count = objective.n_objectives
    values = ["fun"] if count == 1 else [f"fun[{j}]" for j in range(count)]
    values += [f"g[{j}]" for j in range(objective.n_constraints)]
    return _text([map(cell, ["island", "number", "error", *values, *objective.space.labels])])


def lines(receipt: Receipt, objective: Objective) -> bytes:
    assert receipt.rows is not None
    values = receipt.values[:, COST:].copy()
    values[:, : objective.n_objectives] *= objective.sign
    batch = objective.space.batch(receipt.rows)
    table = [[receipt.island, number, "", *row] for number, row in enumerate((values + 0.0).tolist(), receipt.first)]
    for number, (error, _, _) in receipt.errors.items():
        table[number - receipt.first][2:] = [cell(error), *[""] * values.shape[1]]
    for part in batch.values() if objective.space.named else [batch]:
        entries = (np.frompyfunc(cell, 1, 1)(part) if part.dtype == object else part).reshape(len(table), -1)
        for line, more in zip(table, entries.tolist(), strict=True):
            line += more
    return _text(table)


def _text(table: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(table)
    return text.getvalue().encode(errors="replace")
