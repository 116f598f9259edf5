"""Nominal values that people typed in more than one way."""

import polars as pl

from distsim.roughsets.table import COUNT


def folded_text(name: str) -> pl.Expr:
    """Text without what typing varies: letter case, full-width forms, outer spaces and a final full stop."""
    return pl.col(name).str.normalize("NFKC").str.strip_chars().str.strip_suffix(".").str.to_lowercase()


def unify_spellings(
    counts: pl.DataFrame, names: list[str]
) -> tuple[pl.DataFrame, dict[str, tuple[str, str]]]:
    """Give texts that `folded_text` makes equal their most frequent spelling.

    Also returns, for each column that changed, one spelling and what it became.
    """
    counts, examples = counts.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String)), {}
    for name in (name for name in names if counts[name].dtype == pl.String):
        spellings = counts.lazy().drop_nulls(name).group_by(name).agg(pl.col(COUNT).sum()).collect()
        folded = folded_text(name)
        if spellings.select(folded.n_unique()).item() < len(spellings):
            spellings = spellings.sort(COUNT, name, descending=[True, False])
            typed, usual = spellings[name], spellings.select(pl.col(name).first().over(folded)).to_series()
            counts = counts.with_columns(pl.col(name).replace(typed, usual))
            examples[name] = typed.filter(typed != usual)[0], usual.filter(typed != usual)[0]
    return counts, examples
