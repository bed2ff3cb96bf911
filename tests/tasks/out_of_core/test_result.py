"""`precompute` equals the dense formula."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl import filters, precompute
from sgc_dgl.cli import main
from sgc_dgl.kernels import Matrix, Pattern
from sgc_dgl.kernels.cpu import hops, simd, sorting
from sgc_dgl.kernels.cpu.team import Team
from sgc_dgl.tasks.out_of_core import budget, sources, walk
from tests.reference import assert_close, random_edges
from tests.tasks.out_of_core.sample import (
    EDGES,
    FEATURES,
    NODES,
    ROOMY,
    WEIGHTS,
    arguments,
    check,
    expected,
    linux_only,
)


@given(
    count=st.integers(0, 200),
    width=st.sampled_from([1, 5, 37, 70]),
    k=st.integers(0, 3),
    directed=st.booleans(),
    widths=st.sampled_from([(4,), (16,), (64,)]),
)
def test_any_graph_in_any_panels_and_chunks(tmp_path_factory, count, width, k, directed, widths):
    out, edges = tmp_path_factory.mktemp("any") / "H.npy", random_edges(NODES, count, count).numpy()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "CHUNK_BYTES", 256)
        patch.setattr(budget, "WIDTHS", widths)
        precompute(edges, FEATURES[:, :width], out, filters.ssgc(k), directed=directed, **ROOMY)
    check(out, edges, FEATURES[:, :width], filters.ssgc(k), directed)
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize(
    ("edges", "features"),
    [
        (np.ascontiguousarray(EDGES.T), np.asfortranarray(FEATURES)),
        (EDGES.astype(np.uint16), FEATURES.astype(np.float64)),
        (EDGES.astype(">i4"), FEATURES.astype(np.float16)),
        (EDGES.astype(np.uint64), FEATURES > 0),
    ],
)
def test_files_in_any_layout_and_dtype(files, device, edges, features):
    np.save(files[0], edges), np.save(files[1], features)
    precompute(*files, WEIGHTS, device=device, **ROOMY)
    check(files[2], features=features)


@pytest.mark.parametrize("rows", [[7, 3, 7], np.arange(NODES) % 3 == 0, []], ids=["ids", "mask", "none"])
def test_listed_rows_as_float16_from_the_command_line(files, tmp_path, rows):
    np.save(tmp_path / "R.npy", rows)
    assert main(arguments(files, "--rows", str(tmp_path / "R.npy"), "--dtype", "float16", "--max-memory", "1TB")) == 0
    assert np.load(files[2]).dtype == np.float16
    assert_close(torch.from_numpy(np.load(files[2])), expected()[rows])


@pytest.mark.parametrize("form", [np.array, torch.tensor, lambda mask: torch.tensor(mask).byte()])
def test_a_mask_keeps_its_rows(files, form):
    mask = np.arange(NODES) % 3 == 0
    result = precompute(*files, WEIGHTS, rows=form(mask), **ROOMY)
    assert_close(torch.tensor(result), expected()[mask])


def test_tensors_and_a_pair_of_id_vectors(files):
    source, target = torch.tensor(EDGES)
    precompute((source, target), torch.tensor(FEATURES, requires_grad=True), files[2], WEIGHTS, **ROOMY)
    check(files[2])


@pytest.mark.parametrize(
    ("flags", "weights"),
    [
        (["--filter", "appnp"], (0.1, 0.09, 0.081, 0.729)),
        (["--filter", "appnp", "--alpha", "0.5"], (0.5, 0.25, 0.125, 0.125)),
        (["--filter", "ssgc"], (0.05, 0.95 / 3, 0.95 / 3, 0.95 / 3)),
        (["--filter", "ssgc", "--alpha", "0"], (0, 1 / 3, 1 / 3, 1 / 3)),
        (["--filter", "sgc"], (0, 0, 0, 1)),
        (["--filter", "lightgcn"], (0.25, 0.25, 0.25, 0.25)),
    ],
)
def test_each_filter_has_its_own_default_alpha(files, flags, weights):
    assert main(arguments(files, *flags, "--max-memory", "1TB")) == 0
    check(files[2], weights=weights)


def test_every_hop_from_the_command_line(files, capsys):
    assert main(arguments(files, "--filter", "hops", "--max-memory", "1TB")) == 0
    assert "hops 0 to 3, each 50 rows of 150" in capsys.readouterr().out
    result = np.load(files[2])
    assert result.shape == (4, NODES, 150) and result[0].tobytes() == FEATURES.tobytes()
    for hop in range(4):
        assert_close(torch.from_numpy(result[hop]), expected(weights=filters.sgc(hop)))


@pytest.mark.parametrize("rows", [None, [7, 3, 7]])
def test_several_filters_share_one_walk_and_each_has_the_bytes_of_its_own_run(files, device, monkeypatch, rows):
    several, hops_made, multiply = [filters.ssgc(3), filters.sgc(1), (0, 0), (0, -2, 0, 0.5), (3,)], [], walk._multiply
    monkeypatch.setattr(walk, "_multiply", lambda *args, **out: hops_made.append(1) or multiply(*args, **out))
    results = precompute(EDGES, FEATURES[:, :40], files[2], several, rows=rows, device=device, **ROOMY).copy()
    assert len(hops_made) == 3
    for result, weights in zip(results, several, strict=True):
        assert_close(torch.tensor(result), expected(features=FEATURES[:, :40], weights=weights)[rows or slice(None)])
        alone = precompute(EDGES, FEATURES[:, :40], files[2], weights, rows=rows, device=device, **ROOMY)
        assert result.tobytes() == alone.tobytes()


@pytest.mark.parametrize("form", [np.array, torch.tensor, lambda rows: torch.tensor(rows, requires_grad=True)])
def test_the_result_has_one_more_dimension_than_the_hop_weights(files, form):
    assert precompute(*files, form([0.5, 0.5]), **ROOMY).shape == (NODES, 150)
    assert precompute(*files, form([[0.5, 0.5]]), **ROOMY).shape == (1, NODES, 150)


@linux_only
def test_offsets_past_two_to_the_31(tmp_path):
    """The large arrays are sparse files, of which only a few pages exist."""

    def huge(name, shape, dtype):
        return np.asarray(np.memmap(tmp_path / name, dtype, "w+", shape=shape))

    nodes, first = 2**27 + 9, 2**32 + 5  # With 16 columns, the last rows start past 2^31 too.
    a, b = nodes - 2, nodes - 1
    cursors, indices = huge("indptr", nodes + 1, np.int64), huge("indices", first + 3, np.int32)
    cursors[a:] = first, first, first + 2
    sorting.place(np.int32([a, b, a]), np.int32([b, a, a]), cursors[1:], indices, None)
    assert (cursors[a:] - first).tolist() == [0, 2, 3]
    x, z, scale = huge("x", (nodes, 16), np.float32), huge("z", (nodes, 16), np.float32), huge("s", nodes, "f4")
    x[a], x[b], scale[a:] = 1, 10, 1
    arrays, like = (cursors, indices, None, scale, scale, np.empty(0, np.int32)), simd.prototype(x.dtype, 16)
    job = hops.Job(*arrays, x, np.float32([0, 1]), np.zeros(16, "f4"), x, z[None], z[None], 0, like)
    hops._run_steps(Team(thread=2**20 - 1, size=2**20, parallel_for=0), 0, 1, job)  # Packs the last rows.
    block, out = Pattern(torch.from_numpy(cursors[a:]), torch.from_numpy(indices), width=nodes), torch.empty(2, 16)
    hops.gather(Matrix(block, None, torch.ones(2), torch.from_numpy(scale)), torch.from_numpy(z), out)
    assert out[:, 15].tolist() == [11, 1]
