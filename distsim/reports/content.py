"""What a report says, before it is laid out. Each kind of result has a module that makes one."""

from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl
from matplotlib.figure import Figure

from distsim.jobs.record import JobRecord


@dataclass
class Chart:
    name: str
    """For `plot(name)` and for the file."""
    title: str
    caption: str
    draw: Callable[[Figure], object]


@dataclass
class Content:
    title: str
    finding: str
    charts: list[Chart]
    """The main one comes first."""
    tables: dict[str, pl.DataFrame | None] = field(default_factory=dict)
    """By heading. Only their first rows are shown."""
    notes: list[str] = field(default_factory=list)
    record: JobRecord | None = None
    """Shown in place of the result's own, whose settings may name accounts."""
    result_notes: list[str] | None = None
    """Likewise, in place of the result's own notes."""
    advice: str = ""
    """On what the steps to repeat the job then lack."""
