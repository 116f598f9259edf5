"""Adjacency matrices, in memory and in Matrix Market files. Row i lists whom i listens to."""

import io
import re
from typing import Any

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.arcs import Arcs, check_node_count
from distsim.tables.text import read_utf8


def from_matrix(
    matrix: Any, name: str, options: GraphOptions, first_id: int = 0, weighted: bool = True
) -> Arcs:
    from scipy.sparse import coo_array

    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"{name} has the shape {matrix.shape}. An adjacency matrix must be square.")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} holds {matrix.dtype} values. Weights must be real numbers.")
    check_node_count(matrix.shape[0], name)
    links = coo_array(matrix)
    ids = pl.int_range(first_id, first_id + matrix.shape[0], eager=True)
    arcs = Arcs(name, ids, links.row, links.col, directed=True, choices={"format": "adjacency-matrix"})
    arcs.notes = [f"Read as an adjacency matrix: a row listens to the columns. Ids count from {first_id}."]
    if weighted and matrix.dtype.kind != "b" and options.weight is not False:
        arcs.weights = links.data.astype(np.float64)
        return arcs
    arcs.choices["weight"] = False
    return arcs if links.data.all() else arcs.only(links.data != 0)


def read_matrix_market(file: str, options: GraphOptions, threads: int) -> Arcs:
    from scipy.io import mminfo, mmread

    banner, _, body = read_utf8(file).lstrip().partition(b"\n")
    banner = re.sub(rb"^%+\s*matrixmarket", b"%%MatrixMarket", banner.lower())  # often written with one %
    content = b"\n".join([banner, body, b""])
    try:
        rows, columns, entries, layout, field, _ = mminfo(io.BytesIO(content))
        check_node_count(max(rows, columns), file)
        if entries > len(content) * (1 if layout == "coordinate" else 2):
            raise ValueError(f"its header counts {entries:,} entries")
        matrix = mmread(io.BytesIO(content), spmatrix=False)
    except InputError:
        raise
    except (ValueError, OverflowError, RuntimeError) as error:
        cause = str(error).rstrip(".")
        raise InputError(
            f"{file} is truncated or is not valid Matrix Market: {cause}. Export it again."
        ) from None
    arcs = from_matrix(matrix, file, options, first_id=1, weighted=field != "pattern")
    arcs.choices["format"] = "matrix-market"
    return arcs
