"""From a user's table to a decision table in one streaming group-by, and back to the rows."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.roughsets.approximation import Approximation
from distsim.roughsets.columns import Columns
from distsim.roughsets.cuts import Cuts, find_cuts, intervals, levels
from distsim.roughsets.model import RoughModel
from distsim.roughsets.spellings import unify_spellings
from distsim.roughsets.table import CLASS, COUNT, DecisionTable, is_present, numeric_columns
from distsim.tables.ids import combined_id, resolved_column
from distsim.tables.rows import Rows
from distsim.tables.table import Table

_ID = "<id>"
_HEAD = 20_000


@dataclass
class Reading:
    """A user's table, reduced for one model."""

    source: Table
    columns: Columns
    model: RoughModel
    drop_missing: bool
    address: str | None
    cuts: Cuts = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    dropped: int = 0

    def __post_init__(self) -> None:
        self._rows = self._scan()
        rows, names = self._rows.pipe(lambda part: part.drop(_ID, strict=False)), self.columns.conditions
        if self.model.is_binned and _is_continuous(rows.whole.select(names)):
            # Distinct values might not fit in memory, so find the cuts first and count levels.
            usable = rows.pipe(lambda part: part.filter(self._is_usable(part.collect_schema())))
            self.cuts = find_cuts(usable, self.model)
            counts = self._clean(self._count(rows.pipe(self._binned)))
        else:
            counts = self._clean(self._count(rows))
            if self.model.is_binned:
                self.cuts = find_cuts(Rows([counts.lazy()]), self.model)
                counts = self._binned(counts.lazy()).collect()
        self._keys = counts.select(names)
        counts, respelt = unify_spellings(counts, [*names, CLASS])
        for name, (typed, usual) in respelt.items():
            self.notes.append(
                f"In column {self._own_name(name)!r}, spellings such as {typed!r} count as {usual!r}."
            )
        self.table = DecisionTable.from_counts(counts)

    def _own_name(self, name: str) -> str:
        return self.columns.decision if name == CLASS else name

    def _scan(self) -> Rows:
        columns = self.columns
        kinds = dict.fromkeys(columns.conditions, "auto") | {columns.decision: "class"}
        kinds |= dict.fromkeys(self.model.cuts, "measure")
        for names, kind in (columns.nominal, "text"), (columns.numeric, "number"):
            kinds |= {name: kind for name in names if name in kinds}
        made = {CLASS: pl.col(columns.decision), COUNT: pl.lit(1, pl.Int64)}
        if columns.decision in self.model.cuts:
            made[CLASS] = intervals(columns.decision, self.model.cuts[columns.decision])
        if columns.count:
            kinds[columns.count], made[COUNT] = "number", pl.col(columns.count)
        if columns.id:
            parts = self.source.require_id(columns.id)
            kinds |= dict.fromkeys(parts, "id")
            made[_ID] = pl.struct(parts)
        rows = Rows.read(self.source, kinds, self.address)
        return rows.pipe(lambda part: part.with_columns(**made).select(*columns.conditions, *made))

    def _count(self, rows: Rows) -> pl.DataFrame:
        keys = [*self.columns.conditions, CLASS]
        if not self.columns.count:
            return rows.totals(keys, "Reading", pl.len().cast(pl.Int64).alias(COUNT))
        count = pl.col(COUNT).cast(pl.Float64)
        is_absent, is_whole = ~count.is_finite().fill_null(False), (count >= 0) & (count == count.floor())
        # A count that cannot be used becomes a key, so that the same pass finds it.
        odd = (
            pl.when(is_absent).then(np.nan).when(~is_whole).then(count).otherwise(0).alias(self.columns.count)
        )
        sizes = pl.when(is_absent).then(1).otherwise(count).cast(pl.Int64, strict=False)
        counts = rows.totals([*keys, odd], "Reading", sizes.sum().alias(COUNT))
        if len(wrong := counts[self.columns.count].drop_nans().replace(0, None).drop_nulls()):
            raise InputError(
                f"Column {self.columns.count!r} must count rows, but it holds {wrong.min()!r}. "
                "Use whole numbers from 0 up."
            )
        return counts.filter(pl.col(COUNT) > 0)

    def _is_usable(self, schema: pl.Schema) -> pl.Expr:
        return pl.all_horizontal(*(is_present(name, schema) for name in schema), pl.col(COUNT) > 0)

    def _binned(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.with_columns(levels(self.cuts))

    def _clean(self, counts: pl.DataFrame) -> pl.DataFrame:
        schema = counts.schema
        missing = counts.select(pl.col(COUNT).filter(~is_present(c, schema)).sum().alias(c) for c in schema)
        for name, rows in missing.row(0, named=True).items():
            if rows and not self.drop_missing:
                raise InputError(
                    f"Column {self._own_name(name)!r} has no usable value in "
                    f"{rows:,} of {counts[COUNT].sum():,} rows{self._first_missing(name)}. "
                    "Fill them in, or pass --drop-missing to leave those rows out."
                )
        kept = counts.filter(self._is_usable(schema)).select(*self.columns.conditions, CLASS, COUNT)
        self.dropped = int(counts[COUNT].sum()) - int(kept[COUNT].sum())
        if kept.is_empty():
            raise InputError(f"{self.source.name} has no complete row. Check it, or use other --conditions.")
        return kept

    def _first_missing(self, name: str) -> str:
        name, rows = COUNT if name == self.columns.count else name, self._rows.whole
        flawed = rows.with_row_index("<row>", 1).filter(~is_present(name, rows.collect_schema()))
        row, value = flawed.select("<row>", name).head(1).collect().row(0)
        return f", such as data row {row:,}, which is {'empty' if value is None else value}"

    def _resolved_id(self, rows: pl.LazyFrame) -> pl.Expr:
        """Ids are only copied, so twins need no decision."""
        options = self.source.options.model_copy(update={"fold_ids": bool(self.source.options.fold_ids)})
        parts = []
        for name in self.source.require_id(self.columns.id or ""):
            part = pl.col(_ID).struct.field(name)
            ids = rows.select(part).unique().collect().to_series()
            parts.append(resolved_column(part, ids, options, f"column {name!r} of {self.source.name}"))
        return combined_id(parts).alias(_ID)

    def thresholds(self) -> Cuts:
        """The cuts as people would say them: on a column of whole numbers, 2.5 works as 3 does."""
        schema = self._rows.whole.collect_schema()
        return {
            name: np.ceil(at).tolist() if schema[name].is_integer() else at for name, at in self.cuts.items()
        }

    def memberships(self, approximation: Approximation) -> pl.LazyFrame:
        """Each row's memberships in each class. The table is read again only when this is run."""
        table, names = self.table, self.columns.conditions
        keys = self._keys.with_columns(pl.Series("<point>", table.cell_points))
        if len(keys) > len(table.points):
            keys = keys.unique(names)
        count = len(table.classes)
        both = np.empty((2, len(table.points), count))
        for index in range(count):
            both[0, :, index], both[1, :, index] = approximation.memberships(index)
        user_id = {_ID: self.columns.id} if self.columns.id else {}

        def widen(rows: pl.DataFrame) -> pl.DataFrame:
            each = np.repeat(np.arange(len(rows), dtype=np.uint32), count)
            lower, upper = both.take(rows["<point>"].to_numpy(), axis=1).reshape(2, -1)
            classes = table.classes.gather(np.tile(np.arange(count, dtype=np.uint32), len(rows)))
            return rows.drop("<point>")[each].with_columns(classes.alias("class"), lower=lower, upper=upper)

        rows = self._rows.whole.with_row_index("<row>")
        if user_id:
            rows = rows.with_columns(self._resolved_id(rows))
        if self.dropped or self.columns.count:
            rows = rows.filter(self._is_usable(rows.drop(_ID, strict=False).collect_schema()))
        located = self._binned(rows).join(keys.lazy(), on=names, maintain_order="left")
        located = located.select(pl.col("<row>").cast(pl.Int64).alias("row"), *user_id, "<point>").rename(
            user_id
        )
        schema = widen(pl.DataFrame(schema=located.collect_schema())).schema
        return located.map_batches(widen, schema=schema, streamable=True)


def _is_continuous(conditions: pl.LazyFrame) -> bool:
    """Whether a table's first rows suggest very many distinct ones. Only speed and memory depend on it."""
    if not numeric_columns(conditions.collect_schema()):
        return False
    return conditions.head(_HEAD).collect().n_unique() > _HEAD // 2
