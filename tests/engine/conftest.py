import pytest

import distsim
from distsim.collective import LocalTeam
from distsim.simulation.launching import Launcher


@pytest.fixture
def partitioned(monkeypatch):
    """`simulate`, with its partitions' messages carried inside this process. `start` then does so too."""
    monkeypatch.setattr(Launcher, "_actors", lambda launcher, *_: LocalTeam(launcher._partitions))
    return distsim.simulate
