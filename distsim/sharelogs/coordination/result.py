"""The result of `coordination`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from distsim.errors import InputError
from distsim.jobs.result import StoredTable
from distsim.progress import counted
from distsim.reports.export import write_gexf
from distsim.reports.result import Result
from distsim.reports.standins import StandIns
from distsim.roughsets.result import as_text

if TYPE_CHECKING:
    from distsim.reports.content import Content

NETWORK = "network.gexf"
NOT_GUILT = (
    "Acting together is not guilt: a newsroom's accounts, a campaign's volunteers and one person's several "
    "accounts do it too. Read the evidence before you name anyone."
)


class CoordinationResult(Result):
    """What `distsim.coordination` found. The manual's page on coordination lists each table's columns."""

    COMMAND = "coordination"
    OTHER_FILES = (NETWORK,)
    pairs = StoredTable(lambda result: result.summary["pairs"] or True)
    accounts = StoredTable(lambda result: result.summary["accounts"] or True)
    rings = StoredTable()
    bursts = StoredTable()
    evidence = StoredTable()
    left_out = StoredTable()
    reshares = StoredTable(lambda result: result.summary["reshares"])

    def content(self, accounts: StandIns) -> "Content":
        from distsim.sharelogs.coordination.report import content

        return content(self, accounts)

    @property
    def scope(self) -> str:
        """What was searched, in words."""
        facts = self.summary
        return (
            f"In {counted(facts['shares'], 'first share')} of {counted(facts['objects'], 'object')} by "
            f"{counted(facts['users'], 'account')}, {counted(facts['pairs'], 'pair')} shared two or more "
            f"objects within {self.settings['within']} of each other."
        )

    def describe(self) -> list[str]:
        lines = [self.summary["finding"], self.scope]
        if len(self.rings):
            dated = self.rings.with_columns(pl.col("first", "last").dt.strftime("%Y-%m-%d"))
            lines += [as_text(dated.drop("tightness", "p_value")), NOT_GUILT]
        if len(self.left_out):
            lines += ["Left out:", as_text(self.left_out, most=len(self.left_out))]
        return lines

    def to_gephi(self, path: str | os.PathLike[str], *, rings_only: bool = False) -> Path:
        """Write the network of pairs as GEXF. A node's `ring` is 0 if it is in none."""
        target = Path(path).expanduser()
        if target.suffix.lower() != ".gexf":
            raise InputError(f"Gephi knows a format by the file's name. End {target.name!r} with .gexf.")
        try:
            write_network(self.pairs, self.accounts, rings_only, target)
        except OSError as error:
            raise InputError(f"Cannot write {target}: {error.strerror}. Choose another place.") from None
        return target


def among(pairs: pl.DataFrame, accounts: pl.DataFrame) -> pl.DataFrame:
    return pairs.filter(pl.all_horizontal(pl.col("user_a", "user_b").is_in(accounts["user_id"].implode())))


def write_network(pairs: pl.DataFrame, accounts: pl.DataFrame, rings_only: bool, path: Path) -> None:
    if rings_only:
        pairs = among(pairs, accounts)
    ids = pl.concat([accounts["user_id"], pairs["user_a"], pairs["user_b"]]).unique().sort()
    ring = ids.replace_strict(accounts["user_id"], accounts["ring"], default=0, return_dtype=pl.Int64)
    links = pairs.select(source="user_a", target="user_b", weight="together", p_value="p_value")
    write_gexf(pl.DataFrame({"id": ids, "ring": ring}), links, path)
