"""`distsim.approximate`: the rough-set analysis of one decision table."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Annotated, Any, Unpack

import polars as pl
from pydantic import Field

from distsim.errors import InputError
from distsim.jobs.job import Job
from distsim.jobs.migrations import migrate_reading
from distsim.jobs.record import JobRecord
from distsim.jobs.result import Tables
from distsim.parallel.executor import Executor
from distsim.progress import notice
from distsim.roughsets.approximation import Approximation
from distsim.roughsets.columns import Columns
from distsim.roughsets.complexity import blind_spot, measure, shuffled_baseline
from distsim.roughsets.cuts import cuts_table
from distsim.roughsets.model import RoughModel
from distsim.roughsets.reading import Reading
from distsim.roughsets.reducts import rank_attributes
from distsim.roughsets.result import ApproximateResult
from distsim.roughsets.rules import induce_rules
from distsim.settings import Settings
from distsim.tables.reader import Reader, ReadingKeywords


class _Requests(Settings):
    drop_missing: bool
    memberships: bool
    reduct: bool
    rules: bool
    max_rules: Annotated[int, Field(ge=1)]
    shuffles: Annotated[int, Field(ge=0)]
    seed: Annotated[int, Field(ge=0)]


def approximate(
    table: Any,
    *,
    decision: str,
    conditions: Sequence[str] | str | None = None,
    model: str = "rs",
    levels: int | None = None,
    binning: str | None = None,
    cuts: Mapping[str, Sequence[float]] | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    radius: float | None = None,
    scale: bool = False,
    t_norm: str | None = None,
    entropy: str | None = None,
    nominal: Sequence[str] | str | None = None,
    numeric: Sequence[str] | str | None = None,
    count: str | None = None,
    id: str | None = None,
    drop_missing: bool = False,
    memberships: bool = False,
    reduct: bool = False,
    rules: bool = False,
    max_rules: int = 100,
    shuffles: int = 0,
    seed: int = 1,
    out: Any = None,
    address: str | None = None,
    **reading: Unpack[ReadingKeywords],
) -> ApproximateResult:
    """Approximate each class of `decision` by the `conditions`, and measure its complexity.

    `table` is a file, glob, folder or URL, or a Polars, pandas or Arrow table. `model` is rs, prs, nrs, frs
    or fvprs. The options are those of `distsim approximate`; `reading` has those that say how the table is
    read, such as `header=False`. With `out`, the result is also stored there.
    """
    executor = Executor(address)
    options = {"levels": levels, "binning": binning, "cuts": cuts, "alpha": alpha, "beta": beta}
    options |= {"radius": radius, "scale": scale or None, "t_norm": t_norm, "entropy": entropy}
    chosen = RoughModel.parse({"model": model, **options})
    asked = {"drop_missing": drop_missing, "memberships": memberships, "reduct": reduct, "rules": rules}
    requests = _Requests.parse({**asked, "max_rules": max_rules, "shuffles": shuffles, "seed": seed})
    reader = Reader.parse(reading)
    source = reader.open(table)
    columns = Columns.find(source, decision, conditions, nominal, numeric, count, id)
    chosen = chosen.model_copy(
        update={"cuts": {source.require(name): at for name, at in chosen.cuts.items()}}
    )
    measured = {*columns.conditions, columns.decision} - {*columns.nominal}
    if columns.decision in chosen.cuts:
        cells = source.sample(columns.decision).to_series().drop_nulls().cast(pl.String)
        if len(cells) and not cells.str.contains(r"\d").any():
            measured.discard(columns.decision)
    if strays := [name for name in chosen.cuts if name not in measured]:
        raise InputError(f"Column {strays[0]!r} has cuts but is not a numeric condition or decision.")
    bins_conditions = (levels, binning) != (None, None) or chosen.cuts.keys() - {columns.decision}
    if bins_conditions and not (chosen.is_binned or rules):
        notice(f"{chosen.name} works on the values themselves, so levels and cuts have no effect.")

    def compute(_: object) -> tuple[dict[str, Any], Tables]:
        with executor.connected():
            return _analyse(Reading(source, columns, chosen, drop_missing, address), requests)

    settings = asdict(columns) | chosen.options() | requests.model_dump() | reader.model_dump()
    return Job(ApproximateResult, compute, settings, {"table": table}, _implied, migrate_reading).run(out)


def _implied(_: JobRecord) -> dict[str, Any]:
    lists: dict[str, Any] = {"nominal": [], "numeric": []}
    return (approximate.__kwdefaults__ or {}) | lists | RoughModel.parse({"model": "rs"}).options()


def _analyse(reading: Reading, requests: _Requests) -> tuple[dict[str, Any], Tables]:
    table, model = reading.table, reading.model
    approximation = Approximation(table, model, reading.address)
    summary = {
        "rows": int(table.sizes.sum()),
        "dropped_rows": reading.dropped,
        "points": len(table.points),
        "dependency": approximation.dependency(),
        "notes": _notes(reading, approximation),
        "reading": reading.source.choices,
    }
    tables = {name: table for name, table in measure(approximation)._asdict().items() if table is not None}
    if requests.shuffles:
        baseline = shuffled_baseline(approximation, requests.shuffles, requests.seed)
        tables["complexity"] = tables["complexity"].hstack(baseline)
    if requests.reduct:
        tables["attributes"] = rank_attributes(approximation, reading.address)
        summary["reduct"] = tables["attributes"].drop_nulls("step")["attribute"].to_list()
    if requests.memberships:
        tables["memberships"] = reading.memberships(approximation)
    if requests.rules:
        if not model.is_binned:
            crisp = RoughModel.parse(
                {"model": "rs", **model.model_dump(include={"levels", "binning", "cuts"})}
            )
            reading = replace(reading, model=crisp, notes=[])
            approximation = Approximation(reading.table, crisp)
        tables["rules"] = induce_rules(approximation, reading.thresholds(), requests.max_rules)
    if reading.model.is_binned:
        tables["cuts"] = cuts_table(reading.cuts)
    return summary, tables


def _notes(reading: Reading, approximation: Approximation) -> list[str]:
    columns, classes = reading.columns, reading.table.classes
    notes = [columns.describe(reading.table.points.schema), *reading.source.notes, *reading.notes]
    if _is_continuous(classes, reading.table.sizes.sum()):
        notes.append(
            f"The decision {columns.decision!r} looks continuous: each of its {len(classes):,} values is a "
            f"class. Bin it, as in --cuts {f'{columns.decision}={classes.quantile(0.5):g}'!r}."
        )
    notes.append(blind_spot(approximation) or "")
    if reading.dropped:
        notes.append(f"{reading.dropped:,} rows with missing values were left out.")
    for name in reading.columns.conditions:
        values, rows = reading.table.points[name], reading.table.sizes.sum()
        is_unique = values.dtype == pl.String and len(values) == rows > 20 and values.n_unique() == rows
        if is_unique or name.casefold().replace(" ", "_").rpartition("_")[2] == "id":
            notes.append(
                f"Column {name!r} looks like an id but was used as a condition. If it is one, use --id."
            )
    return [note for note in notes if note]


def _is_continuous(classes: pl.Series, rows: float) -> bool:
    if not classes.dtype.is_numeric():
        return False
    is_fractional = classes.dtype.is_float() and (classes % 1 != 0).any()
    return len(classes) > 50 or (
        len(classes) > (5 if is_fractional else 10) and (is_fractional or 3 * len(classes) > rows)
    )
