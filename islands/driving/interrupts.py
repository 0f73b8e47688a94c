"""Ctrl-C and SIGTERM, held back until the run can stop with its books in order."""

import signal
import threading
from types import FrameType
from typing import Any

from islands.evaluation.objective import Objective

_CALLERS = (Objective._call_each.__code__, Objective._call_once.__code__)


class Interrupts:
    """The first signal sets `heard`, and breaks into the user's objective alone. The second breaks in anywhere."""

    def __init__(self) -> None:
        self.heard = False
        self.handlers: dict[int, Any] = {}

    def __enter__(self) -> "Interrupts":
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self.handlers[number] = signal.signal(number, self._hear)
        return self

    def renew(self) -> None:
        """Ray's start puts a handler of its own in front of ours."""
        for number in self.handlers:
            signal.signal(number, self._hear)

    def __exit__(self, *_: object) -> None:
        for number, handler in self.handlers.items():
            signal.signal(number, handler)

    def _hear(self, number: int, frame: FrameType | None) -> None:
        again, self.heard = self.heard, True
        while frame and frame.f_code not in _CALLERS:
            frame = frame.f_back
        if again or frame:
            raise KeyboardInterrupt
