import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sgc_dgl import TextClassifier
from sgc_dgl.datasets.text import load_text
from tests.tasks.text.sample import topics


@pytest.mark.parametrize(("name", "sgc", "ssgc"), [("R8", 0.972, 0.975), ("ohsumed", 0.685, 0.685)])
def test_the_published_accuracies(data_dir, name, sgc, ssgc):
    data = load_text(name, data_dir=data_dir)
    for model, published in ("sgc", sgc), ("ssgc", ssgc):
        predicted = TextClassifier(model=model).fit(*data.train).predict(data.test.texts)
        assert np.mean(predicted == data.test.labels) >= published


def test_the_example(tmp_path):
    texts, classes = topics(60, 2)
    (tmp_path / "mr.clean.txt").write_text("\n".join(texts))
    (tmp_path / "mr.txt").write_text(
        "".join(f"{i}\t{'train' if i < 50 else 'test'}\t{classes[i]}\n" for i in range(60))
    )
    script = Path(__file__).parents[3] / "examples" / "classify_text.py"
    lines = subprocess.check_output([sys.executable, script, "MR", "--data-dir", tmp_path], text=True).splitlines()
    assert lines[0] == "TextDataset(mr: 50 / 10 documents, 2 classes)"
    assert [line.split(" accuracy")[0].strip() for line in lines[1::2]] == ["SSGC, k = 1", "TF-IDF and a linear SVM"]
