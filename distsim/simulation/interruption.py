"""Show a run's progress, and turn Ctrl-C and SIGTERM into a request to save and stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distsim.collective import Control
from distsim.progress import bar, notice


class TickControl(Control):
    def __init__(self, ticks: int, can_save: bool) -> None:
        self._ticks, self._can_save = ticks, can_save
        self._bar: Any = None
        self._signal = signal.SIGINT

    def report(self, status: int) -> None:
        if self._bar is None:
            self._bar = bar("Simulating", self._ticks, "ticks", done=status)
        self._bar.update(status - self._bar.n)

    def stop(self) -> None:
        """End the process as the signal asked."""
        raise KeyboardInterrupt if self._signal == signal.SIGINT else SystemExit(128 + self._signal)

    @contextmanager
    def watching(self) -> Iterator[None]:
        is_main = threading.current_thread() is threading.main_thread()
        caught = (signal.SIGINT, signal.SIGTERM) if self._can_save and is_main else ()
        before = {number: signal.signal(number, self._interrupt) for number in caught}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)
            if self._bar is not None:
                self._bar.close()

    def _interrupt(self, number: int, _: object) -> None:
        self._signal = signal.Signals(number)
        if self.interrupted or self._bar is None:  # asked twice, or nothing to save yet
            self.stop()
        self.interrupted = True
        notice("Saving a checkpoint. Interrupt again to stop at once.")
