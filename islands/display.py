"""The live display: a line per island, on standard error."""

import logging
import sys
import time
from collections.abc import Callable
from typing import Any

from islands.result import Result

MAX_LINES = 24
REFRESH_SECONDS = 0.25


def warn(text: str) -> None:
    """On standard error, with or without the live display, unless the user's logging says otherwise."""
    logging.getLogger("islands").warning("islands: %s", text)


def watched() -> bool:
    """Whether somebody is likely to be looking: a terminal or a notebook."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def table(result: Result) -> Any:
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False)
    for heading in ("island", "model", "evaluations", "share", "best", "sent", "took"):
        grid.add_column(heading, justify="left" if heading == "model" else "right")
    for index, island in enumerate(result.islands[:MAX_LINES]):
        share = f"{island.evaluations / max(result.nfev, 1):.0%}"
        counts = f"{island.sent:,}", f"{island.took:,}"
        grid.add_row(str(index), Text(island.model), f"{island.evaluations:,}", share, _value(island.best), *counts)
    if len(result.islands) > MAX_LINES:
        grid.add_row("", f"and {len(result.islands) - MAX_LINES} more")
    grid.add_row("all", "", f"{result.nfev:,}", "", _value(result.history["fun"][-1]), style="bold")
    return grid


def _value(value: float | None) -> str:
    return "-" if value is None else f"{value:,.10g}"


class Display:
    """Shows nothing unless enabled."""

    def __init__(self, enabled: bool | None) -> None:
        self.live: Any = None
        self.due = 0.0
        if watched() if enabled is None else enabled:
            from rich.console import Console
            from rich.live import Live

            console = Console(stderr=True)
            self.live = Live(console=console, auto_refresh=False, redirect_stdout=sys.stdout.isatty())
            self.live.start()

    def say(self, text: str) -> None:
        """A line that stays above the table."""
        if self.live:
            self.live.console.print(text, markup=False, highlight=False, style="dim")

    def update(self, result: Callable[[], Result]) -> None:
        if self.live and time.monotonic() >= self.due:
            self.live.update(table(result()), refresh=True)
            self.due = time.monotonic() + REFRESH_SECONDS

    def close(self, result: Callable[[], Result]) -> None:
        if self.live:
            self.live.update(table(result()))
            self.live.stop()
            if not self.live.console.is_terminal and not self.live.console.is_jupyter:
                self.live.console.line()  # rich ends the last line only in a terminal
