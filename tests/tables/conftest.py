import pytest

from distsim.tables import table as tables


@pytest.fixture(params=["kept", "lazy"])
def saved(request, tmp_path, monkeypatch):
    """Writes a file, to be read both as small files are and as large ones are."""
    if request.param == "lazy":
        monkeypatch.setattr(tables, "IN_MEMORY_BYTES", 0)

    def save(content, name="table.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save
