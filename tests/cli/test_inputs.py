"""The flags that say how to read a graph."""

import argparse
import inspect
import shlex

import pytest

from sgc_dgl.cli.inputs import add_input_arguments, as_flag, read_input
from sgc_dgl.tables import read_graph


def parse(*arguments):
    parser = argparse.ArgumentParser()
    add_input_arguments(parser)
    return parser.parse_args(map(str, arguments))


def test_each_keyword_has_a_flag():
    assert set(inspect.signature(read_graph).parameters) - set(vars(parse())) == {"like"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("drop_unknown", True),
        ("bipartite", False),
        ("day_first", True),
        ("day_first", False),
        ("nodes_header", 0),
        ("id", "Node's $id"),
        ("decimal", ","),
        ("unlabelled", [""]),
        ("unlabelled", ["-1", "\\N"]),
        ("missing", ["-x", "-"]),
    ],
)
def test_a_keyword_spelt_as_a_flag_means_the_same(name, value):
    assert getattr(parse(*shlex.split(as_flag(name, value))), name) == value


def test_errors_and_notes_name_flags(run, fail, tmp_path):
    (tmp_path / "edges").write_text("a,b\nc,d\n")
    (tmp_path / "nodes").write_text("id,label\na,-1\nb,0\nc,1\nd,NA\n")
    command = "cluster", "--edges", tmp_path / "edges", "--nodes", tmp_path / "nodes", "--out", tmp_path / "out"
    assert "Pass --unlabelled -1 NA if so, or --unlabelled NA if it is a label" in fail(*command)
    assert "Unlabelled: 2 of 4" in run(*command, "--unlabelled", "-1", "--unlabelled", "NA")
    (tmp_path / "nodes").write_text("id,label\na,NA\nb,red\nc,red\nd,blue\n")
    assert "--unlabelled ''" in " ".join(run(*command).split())


@pytest.mark.parametrize(
    ("folder", "label", "id_column", "is_numeric"),
    [
        ("abstracts", "label", "id", False),
        ("books", "political_ideology", "Id", False),
        ("college", "gender", "id", False),
        ("counties", "state", "fips", False),
        ("counties", "income", "fips", True),
        ("twitch", "mature", "new_id", False),
        ("twitch", "views", "new_id", True),
    ],
)
def test_published_tables_need_only_the_label(data_dir, folder, label, id_column, is_numeric):
    edges, nodes = sorted((data_dir / "tables" / folder).glob("*.csv"))
    data = read_input(parse("--edges", edges, "--nodes", nodes, "--label", label), task="auto")
    assert (data.id_column, data.targets is not None) == (id_column, is_numeric)
    assert len(data.ids) == len(data.features) == len(nodes.read_text().splitlines()) - 1
