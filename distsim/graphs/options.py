"""The choices that the reader of graphs makes, for a user to make instead."""

from distsim.tables.options import TableOptions


class GraphOptions(TableOptions):
    directed: bool | None = None
    reverse: bool = False
