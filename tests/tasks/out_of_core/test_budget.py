"""`precompute` stays within its memory and its disk."""

import errno
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from sgc_dgl import precompute
from sgc_dgl.tasks.out_of_core import budget
from sgc_dgl.tasks.out_of_core.store import Store
from tests.reference import random_edges
from tests.tasks.out_of_core.sample import (
    FEATURES,
    ROOMY,
    WEIGHTS,
    arguments,
    check,
    linux_only,
)


@linux_only
@pytest.mark.parametrize(("edges", "width"), [(2_000_000, 128), (30_000_000, 4)])
def test_the_amount_that_a_refusal_names_is_enough_and_is_kept(files, edges, width):
    np.save(files[0], random_edges(400_000, edges).int().numpy())
    np.save(files[1], np.ones((400_000, width), np.float32))
    program = "import sys, sgc_dgl.cli; sgc_dgl.cli.main(sys.argv[1:]); print(open('/proc/self/status').read())"

    def run(size):
        command = [sys.executable, "-c", program, *arguments(files, "--device", "cpu", "--max-memory", size)]
        return subprocess.run(command, capture_output=True, text=True)

    needed = re.search(r"needs ([\d.]+)GB", run("100MB").stderr)[1]
    assert not files[2].exists()
    peak = int(re.search(r"VmHWM:\s*(\d+)", run(f"{needed}GB").stdout)[1]) * 1024
    assert files[2].exists() and peak <= float(needed) * 1e9


def test_a_full_disk_is_refused_with_the_amount(files, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=2 * FEATURES.nbytes - 1))
    with pytest.raises(OSError, match=r"needs 0\.01GB of disk"):
        precompute(*files, WEIGHTS, **ROOMY)


@linux_only
@pytest.mark.parametrize("step", ["write_operator", "write", "assemble"])
def test_a_disk_that_fills_meanwhile_is_named_and_the_job_goes_on_later(files, monkeypatch, step):
    import resource

    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # The limit would cut a module's cache short too.
    real, limits = getattr(Store, step), resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_the_disk(*arguments):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        return real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"H\.npy") as caught:
        patch.setattr(Store, step, fill_the_disk)
        try:
            precompute(*files, WEIGHTS, **ROOMY)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG and not files[2].exists()
    precompute(*files, WEIGHTS, **ROOMY)
    check(files[2])


@pytest.mark.parametrize(
    ("gigabytes", "plan"),
    [(5, (4, False)), (12, (8, False)), (21, (16, False)), (30, (16, True)), (45, (32, True)), (99, (64, True))],
)
def test_the_plan_for_papers100m(monkeypatch, gigabytes, plan):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=1e12))
    rank = budget.Budget(gigabytes * 1e9, 0.5e9, torch.device("cpu"))
    assert rank.plan(operator_bytes=14.7e9, column_bytes=8 * 111e6, columns=128) == plan


def test_sizes():
    sizes = {"4GB": 4 * 10**9, "1.5 gb": 15 * 10**8, "512MiB": 2**29, "2G": 2 * 10**9, 1000: 1000}
    assert {size: budget.parse_size(size) for size in sizes} == sizes
