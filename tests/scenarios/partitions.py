import numpy as np

from distsim.collective import Rank
from distsim.errors import InputError


def scattered(graph, count, seed=0):
    """The last partition is empty."""
    owners = np.random.default_rng(seed).integers(max(count - 1, 1), size=graph.nodes)
    return [(graph.rows(np.flatnonzero(owners == at)), Rank(at, count)) for at in range(count)], owners


def refusals(collectives):
    """Each partition's, all raised at the same step."""
    inboxes = [None] * len(collectives)
    while True:
        outboxes, errors = [], []
        for collective, inbox in zip(collectives, inboxes, strict=True):
            try:
                outboxes.append(collective.send(inbox))
            except InputError as error:
                errors.append(str(error))
        if errors:
            assert not outboxes
            return set(errors)
        inboxes = [list(inbox) for inbox in zip(*outboxes, strict=True)]
