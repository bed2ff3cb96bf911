"""The examples of sampled training, heterographs and link prediction, run as scripts."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.filterwarnings("ignore:Dataloader CPU affinity")
@pytest.mark.parametrize(
    ("script", "least"), [("train_sampled.py", 75), ("train_heterograph.py", 75), ("predict_links.py", 88)]
)
def test_it_learns_from_the_packed_cora(dgl, monkeypatch, capsys, device, script, least):
    monkeypatch.delenv("SGC_DGL_DATA", raising=False)
    monkeypatch.setattr(sys, "argv", [script, "--device", device])
    runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) > least
