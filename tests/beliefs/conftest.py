import pytest

import distsim
from distsim.beliefs import api
from distsim.beliefs.partition import run_partition
from distsim.collective import Place, run_together


@pytest.fixture
def partitioned(monkeypatch):
    """`simulate`, with its partitions' messages carried inside this process."""

    def run_together_here(order, whole, line, threads, partitions, address):
        places = [Place(index, partitions) for index in range(partitions)]
        runs = [run_partition(order, None if place.index else whole, place, line) for place in places]
        return run_together(runs), {"threads": 1}

    monkeypatch.setattr(api, "_run_on_ray", run_together_here)
    return distsim.simulate
