"""What a cell says was shared: one story, or several URLs or hashtags, each in its one spelling."""

import re
from dataclasses import dataclass, replace
from operator import methodcaller

import polars as pl

from distsim.errors import InputError
from distsim.sharelogs.reading import urls
from distsim.sharelogs.reading.log import Log
from distsim.sharelogs.reading.platforms import REST_OF_TWEET
from distsim.sharelogs.reading.settings import LogSettings
from distsim.tables.cells import MISSING, BadCell, clean, refuse_records
from distsim.tables.lists import MARK, POOL, are_lists, mark_items
from distsim.tables.rows import Rows

_TAG_NAME = re.compile(r"(?i)hash.?tag|(^|[._ ])tags?($|[._ ])")
_TAGS = r"^(?:[#＃]\d*[\pL_][^\s,;|#＃]*[\s,;|]*)+$"
_SAMPLE_ROWS = 10_000
_FEW = 1_000_000
"""So many distinct cells are each respelt once. More, as with an id for each click, are streamed."""
_STORY, _CELL = pl.col("news_id"), "<cell>"


@dataclass(frozen=True)
class Form:
    lists: bool = False
    urls: bool = False
    tags: bool = False
    keep_urls: bool = False
    pooled: bool = False
    """Whether the cells are those of several columns together."""

    def __bool__(self) -> bool:
        return self.lists or self.urls or self.tags

    def split(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """A row for each item of news_id. A cell with none keeps its one row."""
        rows = rows.with_columns(clean(_STORY.cast(pl.String)).alias("news_id"))
        if self.lists:
            rows = rows.with_columns(news_id=mark_items(_STORY))
        if self.tags:
            tags = _STORY.replace([*MISSING, "nan", "NaN"], None).str.normalize("NFKC").str.to_lowercase()
            items = tags.str.extract_all(rf"[^\s,;|#\[\]\"{MARK}]+")
        else:
            text = urls.parted(_STORY, MARK) if self.urls else _STORY
            items = text.str.extract_all(rf"[^\s{MARK}](?:[^{MARK}]*[^\s{MARK}])?")
        return rows.with_columns(news_id=items).explode("news_id", empty_as_null=True)

    def respell(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return urls.with_canonical(rows, "news_id") if self.urls and not self.keep_urls else rows

    def items(self, cells: pl.Series) -> pl.DataFrame:
        """Each of these distinct cells, beside each news_id in it as it was written."""
        rows = cells.drop_nulls().to_frame("news_id").lazy()
        return self.split(rows.with_columns(_STORY.alias(_CELL))).collect()

    def meanings(self, items: pl.DataFrame) -> pl.DataFrame:
        """Respelt. A link counts once in a cell, as a retweet repeats those of its original."""
        rows = items.lazy()
        if self.pooled:
            rows = rows.filter(~_STORY.str.contains(REST_OF_TWEET))
        rows = self.respell(rows)
        return (rows.unique(maintain_order=True) if self.urls else rows).collect()

    def stories(self, cells: pl.Series) -> pl.Series:
        """The list that each cell means."""
        lists = self.meanings(self.items(cells.unique())).group_by(_CELL).agg(_STORY)
        return cells.to_frame(_CELL).join(lists, on=_CELL, how="left", maintain_order="left")["news_id"]


def form_of(cells: pl.Series, name: str, settings: LogSettings) -> Form:
    if cells.dtype != pl.String or "+" in name:
        return Form()
    cells = cells.drop_nulls().unique().str.strip_chars()
    try:
        refuse_records(cells.alias(name))
    except BadCell as bad:
        raise InputError(f"In column {name!r}, {bad.cell!r:.80} {bad.problem}") from None
    lists = are_lists(cells)
    if lists:
        cells = Form(lists=True).split(cells.to_frame("news_id").lazy()).collect().to_series().drop_nulls()
    has_urls = cells.str.contains(urls.URLS).any()
    tags = not has_urls and (bool(_TAG_NAME.search(name)) or 2 * cells.str.contains(_TAGS).sum() > len(cells))
    return Form(lists, has_urls, tags, settings.keep_urls, POOL in name)


class Objects:
    """Gives a log's news_id one object a row. Its first cells say how, unless all of them later say more."""

    def __init__(self, log: Log, settings: LogSettings) -> None:
        self.log, self.settings, self.form = log, settings, Form()
        self._written = log.events
        self._spellings, self._is_exact = 0, True
        if log.events.whole.collect_schema()["news_id"] == pl.String:
            self.adopt(log.events.whole.select("news_id").head(_SAMPLE_ROWS).collect().to_series())

    def adopt(self, cells: pl.Series) -> bool:
        """True if these cells show that the rows had to change."""
        log = self.log
        found = form_of(cells, log.names["news_id"], self.settings)
        if not found or (found.lists <= self.form.lists and found.urls <= self.form.urls and self.form):
            return False
        tags = self.form.tags or (found.tags and not self.form.urls)
        form = replace(
            found, lists=found.lists or self.form.lists, urls=found.urls or self.form.urls, tags=tags
        )
        self.form, rows = form, self._written
        written = _count_roughly(rows)
        if written > _FEW and form.urls and not form.keep_urls:
            rows, cells = _without_clicks(rows)
        else:
            cells = _first_distinct(rows)
        is_few = len(cells) <= _FEW
        items = form.items(cells if is_few else cells.head(_SAMPLE_ROWS))
        self._is_exact = is_few and written <= _FEW
        if self._is_exact:
            self._spellings = items["news_id"].drop_nulls().n_unique()
        elif form.urls and not form.keep_urls:
            has_several = items[_CELL].is_duplicated().any()  # only then is it worth a slow pass
            self._spellings = _count_roughly(self._written.pipe(form.split)) if has_several else written
        if is_few:
            meanings = form.meanings(items).lazy()
            log.events = rows.pipe(
                lambda part: part.rename({"news_id": _CELL}).join(meanings, on=_CELL, how="left").drop(_CELL)
            )
        else:
            lists = _STORY.map_batches(form.stories, pl.List(pl.String), is_elementwise=True)
            log.events = rows.pipe(
                lambda part: part.with_columns(lists).explode("news_id", empty_as_null=True)
            )
        log.is_spelt = form.tags or (form.urls and not form.keep_urls)
        log.has_tags, log.has_lists = form.tags, form.lists
        return True

    def beside(self, table: pl.DataFrame) -> pl.DataFrame:
        """A table of stories, with its ids spelt as the log's are."""
        own = form_of(table["news_id"], self.log.columns["stories.news_id"], self.settings)
        if not (self.form or own):
            return table
        form = replace(self.form or own, lists=own.lists)
        return form.respell(form.split(table.lazy())).collect()

    def finish(self, values: pl.Series, rows: int) -> None:
        """Note what was done, given the objects and the number of rows that came of it."""
        log, name, form = self.log, self.log.names["news_id"], self.form
        if not form:
            return
        written = self._written.whole.select(pl.len()).collect().item()
        if rows > written:
            log.notes.append(
                f"Some cells of {name!r} hold several values. A row counts once for each, so {written:,} "
                f"rows count as {rows:,}."
            )
        count = values.drop_nulls().n_unique()
        if form.urls and self._spellings > count * (1 if self._is_exact else 1.02):
            log.notes.append(
                f"In column {name!r}, {'about ' * (not self._is_exact)}{self._spellings:,} spellings of "
                f"URLs were merged into {count:,}. --keep-urls keeps them apart."
            )


def _without_clicks(written: Rows) -> tuple[Rows, pl.Series]:
    """Every pass pays for this, so the quicker way is taken if it leaves few distinct cells."""
    for blank in urls.without_last_clicks, urls.without_clicks:
        rows = written.pipe(methodcaller("with_columns", blank(_STORY)))
        if len(cells := _first_distinct(rows)) <= _FEW:
            break
    return rows, cells


def _first_distinct(rows: Rows) -> pl.Series:
    """The pass stops once they are more than few."""
    return rows.whole.select(_STORY).unique(maintain_order=True).head(_FEW + 1).collect().to_series()


def _count_roughly(rows: Rows) -> int:
    """The distinct cells, to about 1%, in no memory to speak of."""
    return rows.whole.select(_STORY.hash().approx_n_unique()).collect().item()
