"""`load` and `report`: the two functions that know every command's result."""

import os
from typing import Any

from distsim.errors import InputError
from distsim.jobs.folder import ResultFolder
from distsim.jobs.record import RECORD, JobRecord
from distsim.jobs.replacing import current_record
from distsim.jobs.result import Damaged
from distsim.machine import require_live_threads
from distsim.reports.result import Result
from distsim.reports.writing import Report, make_report


def load(folder: str | os.PathLike[str]) -> Any:
    """The result in a folder or under an s3:// URL, as the function that wrote it returned it."""
    require_live_threads()
    place = ResultFolder(folder)
    if not (record := JobRecord.find(place)):
        raise InputError(f"{folder} is not a result folder: it has no {RECORD}. Give a job's --out folder.")
    if not (kind := _result_class(record.command)):
        raise InputError(f"{folder} was written by a command that this version lacks. Upgrade distsim.")
    if not (record := current_record(place, kind) or record).summary:
        raise InputError(
            f"The job in {folder} has not finished. Run the same {record.command} command to go on."
        )
    try:
        return kind.open(place, record)
    except Damaged as damage:
        raise InputError(f"The result is not whole: {damage}. Run its command again to rebuild it.") from None


def report(
    source: str | os.PathLike[str] | Result,
    *,
    out: str | os.PathLike[str] | None = None,
    figures: str | None = None,
    csv: bool = False,
    show_ids: bool = False,
) -> Report:
    """Make one self-contained page from a result folder or a result.

    out: the folder for report.html. By default the result folder; for a result, the page stays in memory.
    figures: png, svg or pdf, to save each figure under figures/ too.
    csv: also write each table under csv/.
    show_ids: name accounts by their ids, and not by stand-ins. The tables always do.
    """
    if isinstance(source, Result):
        return make_report(source, out, figures, csv, show_ids)
    return make_report(load(source), out or source, figures, csv, show_ids)


def _result_class(command: str) -> type[Result] | None:
    from distsim.engine.results.result import Simulation
    from distsim.roughsets.result import ApproximateResult
    from distsim.sharelogs.coordination.result import CoordinationResult
    from distsim.sharelogs.result import DisorderResult
    from distsim.studies.planning.result import Plan, Tipping
    from distsim.studies.sweeps.result import SweepResult

    kinds = Simulation, SweepResult, Tipping, Plan, ApproximateResult, DisorderResult, CoordinationResult
    return next((kind for kind in kinds if command == kind.COMMAND), None)
