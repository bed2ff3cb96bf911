import ast
import re
from collections import ChainMap

import pytest

from sgc_dgl.tables import read_graph
from tests.tables.sample import EDGES, NODES


@pytest.fixture
def read(tmp_path):
    """`read_graph` of two files with the given text or bytes."""

    def read(edges=EDGES, nodes=NODES, *features, **options):
        return read_graph(write("edges.csv", edges), write("nodes.csv", nodes), *features, **options)

    def write(name, content):
        if content is None:
            return None
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return read


@pytest.fixture
def answers(read):
    """Read files that raise `question`, and give a function that reads them again as the message advises.

    Its arguments count the keywords in the message, so that the test follows the advice and does not restate it.
    """

    def answers(question, *files, **options):
        with pytest.raises(ValueError, match=question) as raised:
            read(*files, **options)
        assert "--" not in str(raised.value)
        advice = [{name: ast.literal_eval(value)} for name, value in re.findall(r"`(\w+)=([^`]+)`", str(raised.value))]
        return lambda *chosen: read(*files, **ChainMap(*(advice[number] for number in chosen), options))

    return answers
