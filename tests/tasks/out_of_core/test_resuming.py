"""`precompute` survives being killed, and being run twice at once."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch

from sgc_dgl import filters, precompute
from sgc_dgl.cli import main
from sgc_dgl.tasks.out_of_core import budget
from sgc_dgl.tasks.out_of_core.store import Store
from tests.reference import assert_close
from tests.tasks.out_of_core.sample import KILLED, NODES, ROOMY, WEIGHTS, arguments, check, expected, linux_only


def test_it_goes_on_from_the_finished_panels_even_with_other_widths(files, writes, monkeypatch):
    whole = precompute(*files[:2], files[2].with_name("whole.npy"), WEIGHTS, **ROOMY)
    writes.columns, writes.limit = [], 1
    with pytest.raises(KeyboardInterrupt):
        precompute(*files, WEIGHTS, **ROOMY)
    assert not files[2].exists()
    writes.limit = None
    monkeypatch.setattr(budget, "WIDTHS", (32,))
    monkeypatch.delattr(Store, "write_operator")  # It is read as it was built.
    assert precompute(*files, WEIGHTS, **ROOMY).tobytes() == whole.tobytes()
    assert writes.columns == [range(64), range(64, 96), range(96, 128), range(128, 150)]


@pytest.mark.parametrize(
    "change", ["features", "edges", "weights", "edge weights", "directed", "cut panel", "cut operator"]
)
def test_it_notices_what_changed_meanwhile(files, writes, change):
    writes.limit = 2
    with pytest.raises(KeyboardInterrupt):
        precompute(*files, WEIGHTS, **ROOMY)
    writes.limit = None
    if change.startswith("cut"):
        os.truncate(next(files[2].parent.glob(f"*.partial/*.{change[4:]}")), 100)
    elif change in ("features", "edges"):
        path = files[change == "features"]
        before = path.stat()
        np.load(path, mmap_mode="r+")[0, 5] = 9
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    weights = filters.sgc(3) if change == "weights" else WEIGHTS
    edge_weight = np.zeros(150) if change == "edge weights" else None
    precompute(*files, weights, edge_weight, directed=change == "directed", **ROOMY)
    edges = np.load(files[0])[:, : None if edge_weight is None else 0]
    check(files[2], edges, np.load(files[1]), weights, change == "directed")


@linux_only
@pytest.mark.parametrize("fatal_write", [1, 4, 12], ids=["in the operator", "in a panel", "in the result"])
def test_after_a_kill_the_same_command_gives_the_same_bytes(files, writes, fatal_write):
    files[2].write_bytes(b"an earlier result")
    killed = subprocess.run([sys.executable, "-c", KILLED, str(fatal_write), *arguments(files, "--max-memory", "1TB")])
    assert (killed.returncode, files[2].read_bytes()) == (-signal.SIGKILL, b"an earlier result")
    assert main(arguments(files, "--max-memory", "1TB")) == 0
    assert sum(map(len, writes.columns)) == max(0, 150 - 16 * max(0, fatal_write - 2))
    assert sorted(path.name for path in files[2].parent.iterdir()) == ["E.npy", "H.npy", "X.npy"]
    assert np.load(files[2]).tobytes() == precompute(*files, WEIGHTS, **ROOMY).tobytes()


def test_panels_that_overlap_are_joined(files, writes):
    """A rank that outlives its job may add a panel beside those of the next run."""
    writes.limit = 1
    with pytest.raises(KeyboardInterrupt):
        precompute(*files, WEIGHTS, **ROOMY)
    (panel,) = files[2].parent.glob("*.partial/*.panel")
    np.fromfile(panel, np.float32).reshape(NODES, 64)[:, 16:32].tofile(str(panel).replace(".0-64.", ".16-32."))
    writes.limit = None
    precompute(*files, WEIGHTS, **ROOMY)
    check(files[2])


@linux_only
@pytest.mark.parametrize("second_weights", [WEIGHTS, filters.sgc(1)], ids=["the same job", "another job"])
def test_a_second_run_waits_for_the_first(files, monkeypatch, second_weights):
    """The second run starts just as the first is about to join its panels."""
    results, assemble = {}, Store.assemble
    second = threading.Thread(target=lambda: results.update(second=precompute(*files, second_weights, **ROOMY)))

    def start_second_then_assemble(store, job):
        if threading.current_thread() is not second:
            second.start()
            second.join(timeout=0.5)
            assert second.is_alive()
        assemble(store, job)

    monkeypatch.setattr(Store, "assemble", start_second_then_assemble)
    first = precompute(*files, WEIGHTS, **ROOMY)
    second.join()
    assert_close(torch.tensor(first), expected())
    assert_close(torch.tensor(results["second"]), expected(weights=second_weights))
    assert sorted(path.name for path in files[2].parent.iterdir()) == ["E.npy", "H.npy", "X.npy"]
