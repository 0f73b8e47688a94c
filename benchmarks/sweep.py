"""Time every model and feature through every interface, one axis at a time. Run it on a quiet machine.

python benchmarks/sweep.py [TABLE ...] [--rows a,b] [--columns 10,100]
"""

import argparse
import logging
import multiprocessing
import time

from discrete_common import header, row
from sweep_tables import TABLES

LONGEST = 60  # seconds of one cell
REPEATED = 1.5  # a cell is repeated until it has taken so many seconds, three times at most, and the least counts


def serve(line):
    logging.disable(logging.WARNING)  # advice on width would stand among the rows
    while True:
        name, label, column = line.recv()
        figures, began = [], time.monotonic()
        while len(figures) < 3 and time.monotonic() < began + REPEATED:
            figures.append(TABLES[name].rows[label](column))
        line.send(None if None in figures else min(figures))


class Bench:
    """A process that measures cells, and is replaced if one takes too long."""

    def __init__(self):
        self.line, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("spawn").Process(target=serve, args=[theirs], daemon=True)
        self.process.start()
        theirs.close()

    def cell(self, *place):
        self.line.send(place)
        if self.line.poll(LONGEST):
            return text(self.line.recv())
        self.process.kill()
        self.__init__()
        return f"over {LONGEST} s"


def text(figure):
    if figure is None:
        return ""
    value, mark, *floor = figure
    return rounded(value) + mark + "".join(f" ({rounded(least)})" for least in floor)


def rounded(value):
    return f"{value:,.0f}" if value >= 99.5 else f"{float(f'{value:.2g}'):g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES), help=", ".join(TABLES))
    for option in ("--rows", "--columns"):
        parser.add_argument(option, type=lambda given: given.split(","))
    given, bench = parser.parse_args(), Bench()
    for name in given.tables:
        table = TABLES[name]
        wanted = given.columns or [key.replace(",", "") for key in table.columns]
        columns = {key: value for key, value in table.columns.items() if key.replace(",", "") in wanted}
        header(table.title, *columns)
        for label in table.rows:
            if any(part in label for part in given.rows or [""]):
                row(label, *(bench.cell(name, label, column) for column in columns.values()))
        print()
    bench.process.kill()


if __name__ == "__main__":
    main()
