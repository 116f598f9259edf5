"""Labels from a list of domains: a story takes those of the most specific entry that covers its URL."""

from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from distsim.errors import InputError
from distsim.sharelogs.reading.roles import Names, Roles
from distsim.sharelogs.reading.settings import LabelSettings
from distsim.sharelogs.reading.urls import HOST, host, path
from distsim.tables.table import Table

LISTED, UNLISTED = "listed", "unlisted"
"""The labels of a site that is, or is not, in a list with none of its own."""
_PLATFORMS = (
    r"(?:^|\.)(?:(?:facebook|twitter|youtube|instagram|tiktok|reddit|medium|vk|rumble|bitchute|gab|odysee"
    r"|linkedin|google|weibo|truthsocial)\.com|t\.me|telegram\.me|bsky\.app|threads\.net)$"
)
_SITE, _PATH = pl.col("site"), pl.col("path")


@dataclass
class Domains:
    name: str
    entries: pl.DataFrame
    """site, path (empty for all of the site), label and perhaps topic."""
    names: Names


def read_domains(roles: Roles, settings: LabelSettings, notes: list[str]) -> Domains:
    options = roles.table.options
    if options.header is None and any(_is_sites(pl.Series([name])) for name in roles.table.columns):
        roles.table = Table(roles.table.source, options=options.model_copy(update={"header": False}))
    table = roles.table
    sample = table.sample(*table.columns)
    sites = [name for name in table.columns if _is_sites(sample[name])]
    names = {"domain": roles.find("domain") or (sites if len(sites) == 1 else roles.require("domain"))}
    names |= roles.find_all("label", "topic")
    others = [name for name in table.columns if name not in names["domain"]]
    if "label" not in names and LISTED not in settings.labels:
        if not others:
            raise InputError(
                f"{table.name} lists domains, but no labels. Say what they are, as in --label {LISTED}=fake. "
                f"Other sites stay unlabelled, unless you add --label {UNLISTED}=real."
            )
        fix = f"Name it with --column {roles.title}.label=NAME, or label all with --label {LISTED}=fake."
        names["label"] = (
            others if len(others) == 1 and not table.first.has_header else roles.require("label", fix)
        )
    cells = table.read({parts[0]: "text" for parts in names.values()})
    entries = cells.select(**{role: parts[0] for role, parts in names.items()})
    if "label" not in names:
        entries = entries.with_columns(label=pl.lit(LISTED))
    entries = entries.filter(~pl.col("domain").str.starts_with("#"))
    entries = entries.with_columns(site=host(_plain(pl.col("domain"))), path=path(_plain(pl.col("domain"))))
    if len(odd := entries.filter(_SITE.is_null())["domain"]):
        problem = (
            f"In {table.name}, {len(odd):,} of {len(entries):,} entries, such as {odd[0]!r}, are no domains"
        )
        if len(odd) == len(entries):
            raise InputError(f"{problem}. Name their column with --column {roles.title}.domain=NAME.")
        notes.append(f"{problem}, and were left out.")
    return Domains(table.name, _in_ascii(entries.drop_nulls("site")).drop("domain").unique(), names)


def _plain(entry: pl.Expr) -> pl.Expr:
    """Lists also write *.example.com, and example[.]com so that nobody clicks it."""
    return entry.str.replace(r"^\*?\.", "").str.replace_many({"[.]": ".", "hxxp": "http"})


def _in_ascii(table: pl.DataFrame) -> pl.DataFrame:
    """bücher.de is also written xn--bcher-kva.de."""
    spellings = {}
    for site in table.filter(_SITE.str.len_bytes() > _SITE.str.len_chars())["site"].unique():
        with suppress(UnicodeError):
            spellings[site] = site.encode("idna").decode()
    return table.with_columns(_SITE.replace(spellings))


def _is_sites(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return False
    entry = _plain(pl.first().str.strip_chars())
    return 2 * cells.to_frame().select(entry.str.contains(HOST).sum()).item() > cells.count()


def claims_of(
    domains: Domains, links: pl.DataFrame, settings: LabelSettings, notes: list[str]
) -> pl.DataFrame:
    """What the list says of each news_id, given its URL or host as `domain`."""
    link = pl.col("domain").cast(pl.String)
    links = links.select("news_id", site=host(link), at=path(link) + "/").drop_nulls().unique()
    if links.is_empty():
        raise InputError(
            f"{domains.name} labels stories by their domain, but no story is a URL. Name the column of URLs "
            "with --column news_id=NAME, or with --column domain=NAME to keep the stories' ids."
        )
    links = _in_ascii(links).with_row_index("link")
    levels, level = [], links
    while len(level):
        levels.append(level)
        level = level.with_columns(_SITE.str.extract(r"\.(.+)")).drop_nulls("site")
    found = pl.concat(levels).join(domains.entries, on="site")
    found = found.with_columns(covers=pl.col("at").str.starts_with(_PATH + "/"))
    # A path that holds no story of a site with no other entry is a page that was pasted to name the site.
    is_pasted = ~pl.col("covers").any().over("site") & ~_SITE.str.contains(_PLATFORMS)
    if len(pasted := found.filter(is_pasted).select(_SITE + _PATH).to_series().unique().sort()):
        notes.append(
            f"In {domains.name}, {len(pasted):,} of the entries, such as {pasted[0]!r}, have a path under "
            "which no story lies. Each was taken for its whole site."
        )
    found = found.with_columns(
        pl.when(is_pasted).then(pl.lit("")).otherwise(_PATH).alias("path"),
        covers=pl.col("covers") | is_pasted,
    )
    detail = _SITE.str.len_bytes().cast(pl.Int64) * 2**32 + _PATH.str.len_bytes()
    found = found.filter("covers").filter(detail == detail.max().over("link"))
    claims = found.select("news_id", *domains.entries.drop("site", "path").columns)
    if UNLISTED in settings.labels:
        rest = links.join(claims, on="news_id", how="anti").select("news_id", label=pl.lit(UNLISTED))
        claims = pl.concat([claims, rest], how="diagonal")
    notes.append(
        f"{domains.name} covers {found['news_id'].n_unique():,} of the {links['news_id'].n_unique():,} "
        "stories with a URL."
    )
    return claims
