import shutil
from pathlib import Path

import pytest

from distsim.errors import InputError
from distsim.parallel import capacity
from distsim.parallel.capacity import Machines, autoscaler_nodes, require_room
from distsim.parallel.session import connect
from tests.ray_fixtures import quiet_cluster


def test_room_is_bounded_by_cores_and_by_memory():
    nodes = Machines(cpus=16, memory=64e9, count=2)
    sizes = [(4, 0), (4, 30e9), (0.4, 0), (17, 0), (1, 65e9)]
    assert [nodes.room_for(*size) for size in sizes] == [8, 4, 80, 0, 0]


def test_the_autoscaler_is_awaited_unless_it_refuses(no_ray, tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("DISTSIM_QUIET", raising=False)
    with quiet_cluster(autoscaler=True) as cluster, connect(cluster.address):
        with pytest.raises(InputError, match=r"3 workers with 4 CPU.*autoscaler cannot add enough"):
            require_room(3, cpus=4, what="The run")

        capsys.readouterr()
        monkeypatch.setattr(capacity, "_VERDICT_SECONDS", 0)
        require_room(3, cpus=4, what="The run")
        assert "Waiting for the autoscaler" in capsys.readouterr().err

        monkeypatch.setattr(Path, "home", lambda: tmp_path)
        shutil.copy(
            Path(__file__).parents[2] / "cluster" / "aws.yaml", tmp_path / "ray_bootstrap_config.yaml"
        )
        assert [(kind.cpus, kind.count) for kind in autoscaler_nodes()] == [(16, 16)]
