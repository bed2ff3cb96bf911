import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info

from sgc_dgl.learning.devices import SMALL_JOB, choose_device, threads_for


def test_choosing_a_device():
    assert choose_device(None, torch.ones(1, device="meta")).type == "meta"
    assert choose_device(None, np.ones(1)) == choose_device("cpu") == torch.device("cpu")
    assert choose_device("auto").type == ("cuda" if torch.cuda.is_available() else "cpu")
    with pytest.raises(ValueError, match="device must be 'cpu', 'cuda'"):
        choose_device("gpu")
    with pytest.raises(ValueError, match="device is 'cuda:99', but torch finds"):
        choose_device("cuda:99")


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_only_a_small_job_is_held_to_one_thread(two_threads):
    with threads_for(SMALL_JOB) as count:
        assert count == torch.get_num_threads() == 2
    with pytest.raises(KeyError), threads_for(10) as count:
        assert {count, torch.get_num_threads(), *(pool["num_threads"] for pool in threadpool_info())} == {1}
        raise KeyError
    assert torch.get_num_threads() == 2
