"""The choices that the reader of graphs makes, for a user to make instead."""

from typing import Any, ClassVar, Literal

from pydantic import ValidationInfo, field_validator

from distsim.tables.options import TableOptions

Column = int | str
"""A name, or a position from 1."""
Format = Literal[
    "edge-list",
    "adjacency-list",
    "adjacency-matrix",
    "sif",
    "matrix-market",
    "graphml",
    "gexf",
    "gml",
    "pajek",
]


class GraphOptions(TableOptions):
    SECTION: ClassVar[str] = "graph"

    directed: bool | None = None
    reverse: bool = False
    format: Format | None = None
    source: Column | tuple[Column, ...] | None = None
    """The listener's column, or the columns that together make its id."""
    target: Column | tuple[Column, ...] | None = None
    weight: bool | Column | None = None
    """A column or attribute, or false for none."""
    names: bool | str | None = None
    """The attribute that names the nodes, or false for the file's own ids."""
    network: int | str | None = None
    """Which of a file's networks: a name, or a position from 1."""
    relation: int | str | tuple[int | str, ...] | None = None
    """The kinds of link to keep, or "all"."""
    relation_column: Column | None = None
    two_mode: bool | None = None
    """Whether sources and targets are different kinds of thing, each with ids of its own."""
    drop_missing: bool | None = None
    """Whether links with an unknown end are left out, or refused."""

    @property
    def wants_edge_list(self) -> bool:
        """Whether the user has said that a row is a link, by the format or by choosing columns."""
        if self.format is not None:
            return self.format == "edge-list"
        return self.source is not None or self.target is not None or bool(self.weight)

    @field_validator("source", "target", "weight", "names", "network", "relation", "relation_column")
    @classmethod
    def _names_something(cls, given: Any, info: ValidationInfo) -> Any:
        setting = f"graph.{info.field_name}"
        if given is True:
            raise ValueError(f"{setting} = true does not say which. Give a name, or false for none.")
        parts = given if isinstance(given, tuple) else (given,)
        if not parts or ("" in parts and info.field_name != "relation"):
            raise ValueError(f"{setting} is empty. Give a name, or remove it.")
        if info.field_name != "relation" and any(type(part) is int and part < 1 for part in parts):
            raise ValueError(f"{setting} = {given} is not a position: they count from 1.")
        return given
