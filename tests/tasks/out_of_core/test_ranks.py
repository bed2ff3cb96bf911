"""Several ranks, on the loopback address."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from sgc_dgl import precompute
from sgc_dgl.tasks.out_of_core.ranks import Ranks
from tests.tasks.out_of_core.sample import KILLED, ROOMY, WEIGHTS, arguments, check, linux_only


def torchrun(*command):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--local-addr", "127.0.0.1"]
    launcher += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--rdzv-conf", "is_host=1"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    return subprocess.run([*launcher, *command], env=environment, capture_output=True, text=True, timeout=600)


@linux_only
@pytest.mark.parametrize("device", ["cuda" if torch.cuda.is_available() else "cpu"])
def test_two_ranks_with_one_killed_midway(files, tmp_path, device):
    (tmp_path / "killed.py").write_text(KILLED)
    command = arguments(files, "--max-memory", "1TB", "--device", device)
    assert torchrun(tmp_path / "killed.py", "3", *command).returncode != 0
    left = {path.name.split(".")[1] for path in tmp_path.glob("*.partial/[!.]*")}
    assert {"16-32", "48-64"} <= left and "80-96" not in left and not files[2].exists()
    again = torchrun("-m", "sgc_dgl", *command)
    assert again.returncode == 0, again.stderr
    assert again.stdout.count("Wrote") == 1
    assert np.load(files[2]).tobytes() == precompute(*files, WEIGHTS, device=device, **ROOMY).tobytes()
    check(files[2])


CALLER = """
import sys, time
from datetime import timedelta
import torch.distributed as distributed
from sgc_dgl import filters, precompute
from sgc_dgl.tasks.out_of_core.store import Store

distributed.init_process_group("gloo")
rank, assemble = distributed.get_rank(), Store.assemble
distributed.barrier()
hasty = distributed.new_group(timeout=timedelta(seconds=3))
Store.assemble = lambda *arguments: (time.sleep(4), assemble(*arguments))
edges, features, out = sys.argv[1:]
def run(features):
    return precompute(edges, features, out, filters.ssgc(3), max_memory="1TB", device="cpu", group=hasty)

failure = None
try:
    run(features if rank == 0 else "missing.npy")
except OSError as error:
    failure = error
distributed.barrier()
assert type(failure) is [ConnectionError, FileNotFoundError][rank], failure
assert run(features).shape == (50, 150)
distributed.barrier()
distributed.destroy_process_group()
"""


@linux_only
def test_in_a_callers_group_a_failed_rank_stops_the_others_and_a_slow_one_is_waited_for(files, tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    done = torchrun(tmp_path / "caller.py", *files)
    assert done.returncode == 0, done.stderr
    check(files[2])


def test_a_time_out_is_not_reported_as_a_stopped_rank(monkeypatch):
    def time_out(_):
        raise RuntimeError("Timed out waiting 1800000ms for recv operation to complete")

    monkeypatch.setattr(torch.distributed, "barrier", time_out)
    with pytest.raises(TimeoutError, match="still at work"):
        Ranks(SimpleNamespace(rank=lambda: 0, size=lambda: 2)).barrier()
