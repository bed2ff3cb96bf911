import gc
import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

import sgc_dgl  # noqa: F401  (on Python 3.12, DGL imports only after it)
from tests.reference import RUNNERS, need_triton

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Without a GPU, the GPU kernels run in Triton's interpreter.

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_collection_finish():
    """On Python 3.10, pyarrow searches all objects that are not frozen each time that it parses text."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets."""
    if not os.environ.get("SGC_DGL_DATA"):
        pytest.skip("SGC_DGL_DATA is not set")
    return Path(os.environ["SGC_DGL_DATA"]).resolve()


@pytest.fixture(scope="session")
def dgl():
    return pytest.importorskip("dgl")


@pytest.fixture(params=RUNNERS, ids="-".join)
def runner(request):
    """Each back end, with each device that it can run on here."""
    backend, device = request.param
    if backend == "triton":
        need_triton(device)
    if backend == "dgl":
        dgl = pytest.importorskip("dgl")
        try:
            dgl.graph(([0], [0])).to(device)
        except dgl.DGLError:
            pytest.skip("this build of DGL has no CUDA")
    return backend, device


@pytest.fixture(params=sorted({device for _, device in RUNNERS}))
def device(request):
    return request.param
