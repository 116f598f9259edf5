import os

import pytest

from distsim.errors import InputError
from distsim.jobs.folder import ResultFolder
from distsim.parallel.session import connect
from distsim.parallel.visibility import require_shared_files, require_shared_folder


@pytest.mark.skipif(not os.access("/proc/self", os.R_OK), reason="needs /proc")
def test_a_node_that_sees_other_files_is_found_out(ray_cluster, tmp_path, monkeypatch):
    ray_cluster.add_node(num_cpus=1)
    (tmp_path / "links.csv").write_text("1,2\n")
    with connect(ray_cluster.address):
        require_shared_files([str(tmp_path / "links.csv")])
        require_shared_folder(ResultFolder(tmp_path))
        assert [path.name for path in tmp_path.iterdir()] == ["links.csv"]

        monkeypatch.chdir(tmp_path)  # this link now leads elsewhere for the driver than for the node
        with pytest.raises(InputError, match=r"127\.0\.0\.1 cannot use the input.*links\.csv"):
            require_shared_files(["/proc/self/cwd/links.csv"])

        class Private(ResultFolder):
            driver = os.getpid()

            def exists(self, name):
                return os.getpid() == self.driver

        with pytest.raises(InputError, match="cannot use the result folder"):
            require_shared_folder(Private(tmp_path))
