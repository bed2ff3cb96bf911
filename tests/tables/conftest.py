from collections import ChainMap

import pytest

from sgc_dgl.tables import Question, read_graph
from tests.tables.sample import EDGES, NODES


@pytest.fixture
def read(tmp_path):
    """`read_graph` of files with the given text or bytes, or of lists of those."""

    def read(edges=EDGES, nodes=NODES, *features, **options):
        return read_graph(write("edges.csv", edges), write("nodes.csv", nodes), *features, **options)

    def write(name, content):
        if isinstance(content, list):
            return [write(f"{number}-{name}", each) for number, each in enumerate(content, 1)]
        if not isinstance(content, str | bytes):
            return content
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return read


@pytest.fixture
def answers(read):
    """Read files that raise `question`, and give a function that reads them again as it advises.

    Its arguments count its choices, so that the test follows the advice and does not restate it.
    """

    def answers(question, *files, **options):
        with pytest.raises(Question, match=question) as raised:
            read(*files, **options)
        assert "--" not in str(raised.value)
        advice = [choice.keywords for choice in raised.value.choices]
        return lambda *chosen: read(*files, **ChainMap(*(advice[number] for number in chosen), options))

    return answers
