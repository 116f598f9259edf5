"""HTML with no script and nothing remote. All text is escaped here."""

from base64 import b64encode
from datetime import datetime
from html import escape
from importlib.resources import files
from typing import Any

import polars as pl

from distsim.progress import moment
from distsim.reports.content import Chart, Content
from distsim.reports.drawing import drawn, encoded
from distsim.reports.repeating import instructions
from distsim.reports.result import Result

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_LARGEST_SVG = 200_000
_ROWS_IN_PAGE, _ROWS_IN_NOTEBOOK, _COLUMNS = 100, 8, 24


def page(content: Content, result: Result, generator: str) -> str:
    record = content.record or result.record
    facts = result.record.inputs | result.record.versions if result.folder else {}
    made_with = ", ".join(f"{name} {value}" for name, value in facts.items())
    tables = [(title, table) for title, table in content.tables.items() if table is not None and len(table)]
    grids = [f"<h2>{title}</h2>{_table(table, _ROWS_IN_PAGE)}" for title, table in tables]
    figures = [f"<h2>{escape(chart.title)}</h2>{_figure(chart)}" for chart in content.charts]
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            f'<meta name="generator" content="{escape(generator)}">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{content.title}</title>",
            f"<style>{files(__package__).joinpath('page.css').read_text('utf-8')}</style>",
            f"<main><h1>{escape(content.finding)}</h1>",
            *(f'<p class="note">{escape(note)}</p>' for note in _notes(content, result.notes)[:50]),
            *figures[:1],
            *grids[:1],
            *figures[1:],
            *grids[1:],
            "<h2>To repeat this</h2>",
            f'<p class="note">Input hashes and versions: {escape(made_with)}.</p>' * bool(facts),
            *[f'<p class="note">{escape(content.advice)}</p>'] * bool(content.advice),
            *(f"<p>{words}</p><pre>{escape(code)}</pre>" for words, code in instructions(record)),
            "</main></html>\n",
        ]
    )


def fragment(content: Content, notes: list[str]) -> str:
    """For a notebook, which brings its own styles. The class keeps MathJax away from users' $ signs."""
    tables = [
        _table(table, _ROWS_IN_NOTEBOOK)
        for table in content.tables.values()
        if table is not None and len(table)
    ]
    parts = [
        f"<p><strong>{escape(content.finding)}</strong></p>",
        *(f"<p>{escape(note)}</p>" for note in _notes(content, notes)[:5]),
    ]
    parts += [*map(_figure, content.charts[:1]), *tables[:1]]
    names = ", ".join(f"<code>{escape(chart.name)}</code>" for chart in content.charts)
    parts.append(f"<p><small>Figures for <code>.plot(name)</code>: {names}</small></p>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _notes(content: Content, own: list[str]) -> list[str]:
    return [*content.notes, *(own if content.result_notes is None else content.result_notes)]


def _figure(chart: Chart) -> str:
    figure = drawn(chart)
    kind, data = "svg+xml", encoded(figure, "svg", for_page=True)
    if len(data) > _LARGEST_SVG:
        kind, data = "png", encoded(figure, "png", for_page=True)
    source = f"data:image/{kind};base64,{b64encode(data).decode()}"
    image = f'<img alt="{escape(chart.title)}" style="max-width:100%" src="{source}">'
    return f"<figure>{image}<figcaption>{escape(chart.caption)}</figcaption></figure>"


def _table(table: pl.DataFrame, most: int) -> str:
    shown = table[:most, :_COLUMNS]
    styles = [_style(column) for column in shown]

    def row(tag: str, cells: Any) -> str:
        return (
            "<tr>"
            + "".join(
                f"<{tag}{style}>{escape(cell[:600])}</{tag}>"
                for style, cell in zip(styles, cells, strict=True)
            )
            + "</tr>"
        )

    body = "".join(row("td", map(_cell, cells, shown.columns)) for cells in shown.rows())
    more = f'<p class="note">The first {most} of {len(table):,} rows.</p>' * (len(table) > most)
    head = row("th", shown.columns)
    return f'<div class="table"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>{more}'


def _style(column: pl.Series) -> str:
    if column.dtype == pl.String and (column.str.len_chars() > 40).any():
        return ' class="long"'
    return ' class="number"' if column.dtype.is_numeric() else ""


def _cell(value: Any, column: str) -> str:
    if value is None:
        return "–"
    if isinstance(value, datetime):
        return moment(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or column in ("node", "class", "group"):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
