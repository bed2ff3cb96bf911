import pytest

from sgc_dgl.tables import read_graph
from tests.tables.sample import EDGES, NODES


@pytest.fixture
def read(tmp_path):
    """`read_graph` of two files with the given text or bytes."""

    def read(edges=EDGES, nodes=NODES, *features, **options):
        for name, content in {"edges.csv": edges, "nodes.csv": nodes}.items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_graph(tmp_path / "edges.csv", tmp_path / "nodes.csv", *features, **options)

    return read
