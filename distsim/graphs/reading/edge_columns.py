"""Which columns of a table are a link's ends, its weight, its direction and its relation."""

from dataclasses import dataclass, field
from functools import partial

from distsim.errors import InputError
from distsim.graphs.account_columns import reshare_ends
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.attributes import (
    OTHER_WEIGHTS,
    SIGNS,
    WEIGHTS,
    LinkAttributes,
    choose_weight,
    names_relation,
)
from distsim.graphs.reading.ends import chosen_column, find_ends
from distsim.graphs.reading.head import Head
from distsim.graphs.reading.unnamed_columns import check_unnamed, unnamed_attributes
from distsim.tables.header import key
from distsim.tables.table import Kind, Table


@dataclass
class EdgeColumns:
    listener: list[str]
    """More than one where several columns make an id."""
    speaker: list[str]
    weight: str | None = None
    type: str | None = None
    """Gephi's column that says of each link whether it is directed."""
    relations: list[str] = field(default_factory=list)
    """Those that may say what kind each link is."""

    @classmethod
    def find(cls, table: Table, options: GraphOptions, is_konect: bool = False) -> "EdgeColumns":
        head = Head(table)
        weight = chosen_column(table, options.weight, "weight") if options.weight else None
        relation = (
            chosen_column(table, options.relation_column, "relation_column")
            if options.relation_column
            else None
        )
        columns = cls(*find_ends(table, options, head, [weight, relation]), weight)
        ends = [*columns.listener, *columns.speaker]
        if weight in ends or relation in (*ends, weight or ""):
            raise InputError(
                f"One column of {table.name} is chosen for two purposes. Check the graph's settings."
            )
        others = [name for name in table.columns if name not in (*ends, weight, relation)]
        columns.type = next((name for name in others if key(name) == "type"), None)
        if table.first.has_header:
            relations = [name for name in others if names_relation(name)]
            if options.weight is None:
                others = [name for name in others if name not in relations]
                if reshare_ends(ends):  # a log has many numbers, and only one named as a weight is one
                    others = [name for name in others if key(name) in (*WEIGHTS, *OTHER_WEIGHTS, *SIGNS)]
                distinct = partial(head.distinct, beside=ends[0])
                columns.weight = choose_weight(LinkAttributes(others, head.cells, distinct), table.name)
        elif is_konect:  # its third column is the weight, and its fourth the time
            relations, columns.weight = [], others[0] if others and options.weight is None else weight
        else:
            cells = {name: head.cells(name) for name in table.columns}
            if options.source is None and options.target is None and options.format is None:
                check_unnamed(table, cells, options)
            found, relations = unnamed_attributes(table, {name: cells[name] for name in others}, options)
            columns.weight = weight or found
        columns.relations = [relation] if relation else relations
        return columns

    @property
    def are_reshares(self) -> bool:
        """Such links are directed, and a row with no speaker is a post that reshares nobody."""
        ends = [*self.listener, *self.speaker]
        return reshare_ends(ends) == ends

    def kinds(self) -> dict[str, Kind]:
        kinds: dict[str | None, Kind] = dict.fromkeys([*self.listener, *self.speaker], "id")
        kinds |= {self.weight: "number", self.type: "text"}
        for name in self.relations:
            kinds[name] = "text"
        return {name: kind for name, kind in kinds.items() if name}
