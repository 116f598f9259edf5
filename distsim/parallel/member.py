"""One member of a team on Ray: the actor that keeps a store, and runs a collective round by round."""

import io
import pickle
import traceback
from contextlib import redirect_stderr
from typing import Any, NamedTuple

from distsim.collective import Collective, Control, Rank, Store
from distsim.errors import InputError, RunError
from distsim.parallel.session import limit_threads
from distsim.usercode.packing import pack


class RoundReport(NamedTuple):
    status: Any = None
    notices: str = ""
    is_done: bool = False
    outcome: Any = None
    error: bytes | None = None


class _Ended:
    """In place of a message: its sender has left the collective, so the receiver must too."""


class PartitionActor:
    """Each round returns a report, then a message for each other member."""

    def __init__(self, rank: Rank) -> None:
        limit_threads(rank.threads)
        self._rank, self._control = rank, Control()
        self._store: Store = {}
        self._collective: Collective[Any] | None = None
        self._given: Any = None
        self._own_message: Any = None

    def take(self, given: Any) -> None:
        """Apart from `begin`, because Ray holds a call's arguments until it returns."""
        self._given = given

    def begin(self, interrupted: bool, work: bytes) -> Any:
        self._control = Control()
        self._collective = self._start(work)
        return self._round(interrupted, None)

    def step(self, interrupted: bool, *inbox: Any) -> Any:
        if any(message is _Ended for message in inbox):
            self.abandon()
        index = self._rank.index
        return self._round(interrupted, [*inbox[:index], self._own_message, *inbox[index:]])

    def abandon(self) -> None:
        collective, self._collective, self._given, self._own_message = self._collective, None, None, None
        if collective:
            collective.close()

    def _start(self, work: bytes) -> Collective[Any]:
        collective = pickle.loads(work)(self._store, self._rank, self._control, self._given)
        self._given = None
        return (yield from collective)

    def _round(self, interrupted: bool, inbox: Any) -> Any:
        self._control.interrupted = interrupted
        outbox: list[Any] = [_Ended] * self._rank.count
        report = RoundReport()
        if collective := self._collective:
            self._collective = None  # stays so if it ends or fails
            with redirect_stderr(io.StringIO()) as notices:
                try:
                    outbox = list(collective.send(inbox))
                    self._collective = collective
                except StopIteration as stop:
                    report = RoundReport(is_done=True, outcome=stop.value)
                except Exception as error:
                    report = RoundReport(error=_packed(error, self._rank))
            report = report._replace(status=self._control.status, notices=notices.getvalue())
        self._own_message = outbox.pop(self._rank.index)
        return (report, *outbox) if outbox else report


def _packed(error: Exception, rank: Rank) -> bytes:
    """For the driver to raise. A traceback cannot travel, so it goes along as text."""
    where = f"In partition {rank.index}:\n{''.join(traceback.format_exception(error))}"
    if not isinstance(error, InputError | RunError):
        error.add_note(where)
    try:
        pickle.loads(packed := pack(error))
    except Exception:
        return pack(RuntimeError(where))
    return packed
