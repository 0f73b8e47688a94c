"""The journal: receipts since a checkpoint, one JSON object a line. A line that a crash tore is skipped."""

import base64
import contextlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from islands.evaluation.receipts import Receipt

ARRAYS = ("digests", "values", "rows")


def line(receipt: Receipt) -> bytes:
    """It starts with the line break, so that it never joins a torn line."""
    kinds = {error: at for at, error in enumerate(dict.fromkeys(receipt.errors.values()))}
    fields = {"island": receipt.island, "first": receipt.first, "errors": list(kinds)}
    fields["failed"] = [(number, kinds[error]) for number, error in receipt.errors.items()]
    return b"\n" + json.dumps(fields | {name: _packed(getattr(receipt, name)) for name in ARRAYS}).encode()


def read(path: Path) -> list[Receipt]:
    receipts = []
    for text in path.read_bytes().splitlines():
        with contextlib.suppress(ValueError):
            fields = json.loads(text)
            errors = {number: tuple(fields["errors"][kind]) for number, kind in fields["failed"]}
            arrays = {name: _unpacked(fields[name]) for name in ARRAYS}
            receipts.append(Receipt(fields["island"], fields["first"], errors=errors, **arrays))
    return receipts


def _packed(array: np.ndarray | None) -> Any:
    return None if array is None else [array.dtype.str, array.shape, base64.b64encode(array.tobytes()).decode()]


def _unpacked(parts: Any) -> Any:
    return None if parts is None else np.frombuffer(base64.b64decode(parts[2]), parts[0]).reshape(parts[1]).copy()
