"""An island's bounded memory of the points that it has evaluated or received."""

import itertools

import numpy as np

MAX_POINTS = 2**16
MAX_BYTES = 2**24


def keys_of(rows: np.ndarray) -> list[bytes]:
    data, step = rows.tobytes(), rows.shape[1] * rows.itemsize
    if len(rows) <= 8:  # NumPy's call would cost more than the loop
        return [data[at : at + step] for at in range(0, len(data), step)]
    return np.frombuffer(data, (np.void, step)).tolist()


class Memory:
    """Gives each distinct row a slot in `values`, in order of arrival."""

    def __init__(self, no_rows: np.ndarray, no_values: np.ndarray) -> None:
        self.capacity = min(MAX_POINTS, MAX_BYTES // (no_rows.shape[1] * no_rows.itemsize))
        self.slots: dict[bytes, int] = {}
        self.values = no_values

    def reserve(self, rows: np.ndarray) -> tuple[list[int], np.ndarray]:
        """The slot of each row, and the unknown rows, whose values the caller must write to the last slots."""
        slots = self.slots
        if len(slots) > self.capacity:
            slots.clear()
        known = len(slots)
        # A new key gets the next slot. Written with map, the loop stays out of the interpreter.
        places = list(map(slots.setdefault, keys_of(rows), map(len, itertools.repeat(slots))))
        if len(slots) > len(self.values):
            self.values = np.concatenate([self.values, np.zeros((len(slots), self.values.shape[1]))])
        if len(slots) - known == len(rows):
            return places, rows
        if len(slots) == known:
            return places, rows[:0]
        row_of = {place: at for at, place in enumerate(places) if place >= known}
        return places, rows.take(list(row_of.values()), axis=0)

    def learn(self, rows: np.ndarray, values: np.ndarray) -> int:
        """Remember rows that somebody else paid for. Returns how many were new."""
        places, unknown = self.reserve(rows)
        self.values[places] = values
        return len(unknown)
