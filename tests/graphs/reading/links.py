import numpy as np


def ids_of(graph):
    return list(range(graph.nodes)) if graph.ids is None else graph.ids.to_list()


def links_of(graph):
    """{(listener, speaker): weight} by the user's ids, with weighted self-loops."""
    ids = ids_of(graph)
    links = {}
    for row, node in enumerate(ids):
        for at in range(graph.starts[row], graph.starts[row + 1]):
            links[node, ids[graph.speakers[at]]] = 1 if graph.weights is None else graph.weights[at]
        if graph.loop_weights is not None and not np.isnan(graph.loop_weights[row]):
            links[node, node] = graph.loop_weights[row]
    return links
