import tracemalloc
from copy import deepcopy

import numpy as np
import pytest
import scipy.sparse
import torch

from sgc_dgl import SGC, SSGC
from sgc_dgl.tasks.minibatch import fit_head, predict_head


def exclusive_or(count=2000, width=2):
    rows = np.random.RandomState(0).randn(count, width).astype(np.float32)
    return rows, (rows[:, 0] * rows[:, 1] > 0).astype(np.int64)


def test_one_batch_is_torch_adam():
    rows, labels = map(torch.tensor, exclusive_or(100))
    model = SSGC(2, 2, hidden=(8,), learn_hop_weights=True)
    expected = deepcopy(model)
    optimizer = torch.optim.Adam(expected.parameters(), lr=0.05, weight_decay=0.01)
    for _ in range(20):
        optimizer.zero_grad()
        torch.nn.functional.nll_loss(expected.head(rows), labels).backward()
        optimizer.step()
    fit_head(model, rows, labels, epochs=20, lr=0.05, weight_decay=0.01)
    torch.testing.assert_close(model.state_dict(), expected.state_dict())


@pytest.mark.parametrize("form", ["file", "tensor", "one result"])
def test_several_results_are_read_side_by_side(tmp_path, form):
    results, labels = np.random.RandomState(0).randn(3, 500, 4).astype(np.float32), np.arange(500) % 2
    np.save(tmp_path / "H.npy", results)
    given = {"file": tmp_path / "H.npy", "tensor": torch.tensor(results)}.get(form)
    given, plain = (
        (np.load(tmp_path / "H.npy", mmap_mode="r")[1], results[1]) if given is None else (given, np.hstack(results))
    )
    found = []
    for source in given, plain:
        torch.manual_seed(0)
        model = SGC(plain.shape[1], 2)
        fit_head(model, source, labels, epochs=2, batch_size=64)
        found.append((model.state_dict(), predict_head(model, source), predict_head(model, source, [])))
    torch.testing.assert_close(*found, rtol=0, atol=0)
    with pytest.raises(ValueError, match="in_feats=12"):
        predict_head(SGC(4, 2), tmp_path / "H.npy")


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_an_mlp_learns_the_same_from_a_file_as_from_a_tensor(tmp_path, dtype, device):
    rows, labels = exclusive_or()
    np.save(tmp_path / "rows.npy", rows.astype(dtype))
    labels[1500:] = -1
    states = []
    for source in tmp_path / "rows.npy", torch.tensor(rows.astype(dtype)):
        torch.manual_seed(0)
        model = SSGC(2, 2, hidden=(32,), dropout=0.1).to(device)
        best = fit_head(model, source, labels, np.arange(1000), np.arange(1000, 1500), epochs=10, batch_size=128)
        predictions = predict_head(model, source, batch_size=300).numpy()
        assert best == (predictions == labels)[1000:1500].mean()
        assert (predictions == exclusive_or()[1])[1500:].mean() > 0.93
        states.append(model.state_dict())
    torch.testing.assert_close(*states, rtol=0, atol=0)


def test_a_file_is_never_loaded_whole(tmp_path):
    rows, labels = exclusive_or(20_000, 256)
    np.save(tmp_path / "rows.npy", rows)
    model = SGC(256, 2)
    fit_head(model, rows[:500], labels[:500], epochs=1, batch_size=256)  # Whatever loads on first use loads now.
    tracemalloc.start()
    fit_head(model, tmp_path / "rows.npy", labels, epochs=1, batch_size=500)
    predict_head(model, tmp_path / "rows.npy", batch_size=500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rows": np.ones((10, 3))}, r"rows must have the model's shape \(N, 2\)"),
        ({"rows": np.full((10, 2), np.nan)}, "Row 0 of rows holds a NaN"),
        ({"rows": np.full((10, 2), 1e38), "lr": 1e9, "labels": np.arange(10) % 2}, "loss is not finite"),
        ({"labels": np.full(10, "cat")}, "one class number"),
        ({"labels": np.full(10, 0.5)}, "one class number"),
        ({"train": np.arange(10) % 2}, "train has a 0 or a 1 for each node"),
        ({"val": np.arange(10) % 2}, "val has a 0 or a 1 for each node"),
        ({"labels": np.zeros(9)}, "labels must have an entry for each of the 10 rows"),
        ({"labels": np.full(10, np.nan)}, "one class number"),
        ({"labels": np.full(10, -1)}, "one class number"),
        ({"labels": np.full(10, 2)}, "one class number from 0 to 1"),
        ({"train": np.zeros(10, bool)}, "train holds no rows"),
        ({"batch_size": 0}, "batch_size must be an integer from 1"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        fit_head(SGC(2, 2), **{"rows": np.ones((10, 2)), "labels": np.zeros(10), **change})


@pytest.mark.parametrize("form", [np.array, torch.tensor])
def test_a_nan_is_not_given_a_class(form):
    rows, _ = exclusive_or(10)
    rows[7, 1] = np.nan
    model = SGC(2, 2)
    with pytest.raises(ValueError, match="Row 7 of rows"):
        predict_head(model, form(rows), [9, 7], batch_size=1)
    assert predict_head(model, form(rows), [9, 3]).tolist() == model.head(torch.tensor(rows[[9, 3]])).argmax(1).tolist()


@pytest.mark.parametrize("rows", [scipy.sparse.eye(2, format="csr"), torch.eye(2).to_sparse()], ids=type)
def test_sparse_rows_are_refused_unread(rows):
    with pytest.raises(TypeError, match="rows must be a dense array"):
        predict_head(SGC(2, 2), rows)
