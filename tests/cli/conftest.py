import pytest

from sgc_dgl.cli import main
from tests.cli.sample import flags, mixed_nodes, read_csv, read_metrics, write_graph


@pytest.fixture
def run(capsys):
    """Run a command that must succeed, and return what it printed."""

    def run(*arguments):
        status = main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert (status, printed.err) == (0, "")
        return printed.out

    return run


@pytest.fixture
def fail(capsys):
    """Run a command that must fail with one line, and return the line."""

    def fail(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as exit:
            status = exit.code
        printed = capsys.readouterr()
        assert status != 0
        assert printed.out == ""
        [line] = printed.err.splitlines()
        return line

    return fail


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with the sample graph and, in `out`, the results of training on it. Tests leave it as it is."""
    folder = write_graph(tmp_path_factory.mktemp("trained"))
    assert main(["train", *flags(folder), "--out", str(folder / "out")]) == 0
    return folder


@pytest.fixture(scope="session")
def mixed(tmp_path_factory):
    """As `trained`, with columns of every kind and with embeddings."""
    folder = write_graph(tmp_path_factory.mktemp("mixed"), nodes=mixed_nodes())
    assert main(["train", *flags(folder), "--embeddings", "--out", str(folder / "out")]) == 0
    return folder


@pytest.fixture
def train(run, tmp_path):
    """Train on the sample graph with other tables or flags, and return the predictions and the metrics."""

    def train(*arguments, **tables_and_options):
        run("train", *flags(write_graph(tmp_path, **tables_and_options)), "--out", tmp_path / "out", *arguments)
        return read_csv(tmp_path / "out" / "predictions.csv"), read_metrics(tmp_path / "out")

    return train
