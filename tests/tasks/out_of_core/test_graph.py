"""The graph that `precompute` builds: its weights, its normalisation, and its bytes in any budget."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl import precompute, read_graph
from sgc_dgl.cli import main
from sgc_dgl.tasks.out_of_core import budget, building, job, sources
from tests.reference import assert_close, dense_filter, random_edges, star
from tests.tasks.out_of_core.sample import EDGES, FEATURES, NODES, ROOMY, WEIGHTS, arguments


def weights_of_pairs(edges):
    """One weight for each pair, whichever way it is listed, and a zero in some rows."""
    return (edges.sum(0) % 5 + 0.5) * (np.arange(edges.shape[1]) % 7 > 0)


@given(
    count=st.integers(2, 200),
    reading=st.sampled_from([{}, {"directed": True}, {"sum_weights": True}]),
    is_weighted=st.booleans(),
    self_loops=st.sampled_from(["missing", "always", "none"]),
    degree=st.sampled_from(["in", "out", "both", "mean"]),
)
def test_edges_mean_what_they_mean_in_read_graph(tmp_path_factory, count, reading, is_weighted, self_loops, degree):
    edges, features = random_edges(12, count, count).numpy(), FEATURES[:12, :5]
    table = pd.DataFrame({"source": edges[0], "target": edges[1], "weight": weights_of_pairs(edges)})
    table = table if is_weighted else table.drop(columns="weight")
    graph = read_graph(table, pd.DataFrame({"id": range(12)}), **reading).graph.tocoo()
    ends, choices = torch.tensor(np.stack([graph.row, graph.col])).long(), {"self_loops": self_loops, "degree": degree}
    expected = dense_filter(ends, torch.tensor(features), WEIGHTS, torch.tensor(graph.data), **choices)
    out, weight = tmp_path_factory.mktemp("graph") / "H.npy", table.get("weight")
    assert_close(
        torch.tensor(precompute(edges, features, out, WEIGHTS, weight, **reading, **choices, **ROOMY)), expected
    )


def test_two_weights_for_a_pair_are_a_question_and_each_answer_works(files, tmp_path, capsys):
    weight = torch.rand(150)
    np.save(tmp_path / "W.npy", weight.numpy())
    command = arguments(files, "--weights", str(tmp_path / "W.npy"), "--degree", "mean", "--max-memory", "1TB")
    assert main(command) == 1
    assert "--sum-weights to add them up, or --directed" in capsys.readouterr().err
    edges, is_mirrored = torch.tensor(EDGES), torch.tensor(EDGES[0] != EDGES[1])
    both_ways = torch.cat([edges, edges.flip(0)[:, is_mirrored]], dim=1), torch.cat([weight, weight[is_mirrored]])
    for flag, (ends, values) in {"--directed": (edges, weight), "--sum-weights": both_ways}.items():
        assert main([*command, flag, "--self-loops", "always"]) == 0
        expected = dense_filter(ends, torch.tensor(FEATURES), WEIGHTS, values, self_loops="always", degree="mean")
        assert_close(torch.from_numpy(np.load(files[2])), expected)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_budget_changes_no_byte(tmp_path, monkeypatch, device, is_weighted):
    """The operator is built in one pass or in many, and kept or streamed, beside panels of any width."""
    monkeypatch.setattr(building, "BLOCK_SIZE", 64)
    monkeypatch.setattr(sources, "CHUNK_BYTES", 1024)
    edges = np.hstack([random_edges(NODES, 600).numpy(), star(NODES).numpy().clip(max=NODES - 1)])
    weight, results = weights_of_pairs(edges) if is_weighted else None, set()
    for room, *plan in (1e9, 64, True), (0, 64, False), (3000, 16, False), (0, 8, True), (0, 4, False):
        monkeypatch.setattr(job.Budget, "room", room)
        monkeypatch.setattr(job.Budget, "plan", lambda *_, plan=plan: budget.Plan(*plan))
        result = precompute(edges, FEATURES[:, :70], tmp_path / "H.npy", WEIGHTS, weight, device=device, **ROOMY)
        results.add(result.tobytes())
    assert len(results) == 1
    if not is_weighted:
        distinct = torch.tensor(np.unique(np.hstack([edges, edges[::-1]]), axis=1))
        assert_close(torch.tensor(result), dense_filter(distinct, torch.tensor(FEATURES[:, :70]), WEIGHTS))
