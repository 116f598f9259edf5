import pytest

import distsim
from distsim.collective import Rank, run_together
from distsim.engine.partition import run_partition
from distsim.simulation import api


@pytest.fixture
def partitioned(monkeypatch):
    """`simulate`, with its partitions' messages carried inside this process."""

    def run_together_here(order, whole, line, threads, partitions, address):
        places = [Rank(index, partitions) for index in range(partitions)]
        runs = [run_partition(order, None if rank.index else whole, rank, line) for rank in places]
        return run_together(runs), {"threads": 1}

    monkeypatch.setattr(api, "_run_on_ray", run_together_here)
    return distsim.simulate
