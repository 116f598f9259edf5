import pytest

from distsim.graphs.reading import read_graph


@pytest.fixture
def read(tmp_path):
    def read_text(content, name="graph", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_graph(tmp_path / name, **options)

    return read_text
