from pathlib import Path

import numpy as np
import pytest

from sgc_dgl import TextClassifier
from tests.tasks.text.sample import EXPECTED, LABELS, NEW, TEXTS


@pytest.mark.parametrize("labels", [LABELS, [0.5] * 3 + [2.0] * 6, [True] * 3 + [False] * 6])
def test_save_and_load(labels, tmp_path):
    model = TextClassifier(model="sgc", k=np.int64(2), seed=4).fit(TEXTS, labels)
    model.save(tmp_path / "model.safetensors")
    loaded = TextClassifier.load(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    np.testing.assert_array_equal(loaded.predict(NEW), model.predict(NEW), strict=True)
    assert (loaded.get_params(), loaded.l2_) == (model.get_params(), model.l2_)


def test_a_file_of_format_1_still_opens():
    model = TextClassifier.load(Path(__file__).with_name("format_1.safetensors"))
    assert model.predict(NEW).tolist() == EXPECTED
    np.testing.assert_allclose(model.predict_proba(NEW).max(1), [0.84488, 0.83876, 0.83197, 0.77898], atol=1e-4)


def test_own_tokenizer_must_come_back_with_the_file(tmp_path):
    def split(text):
        return (token for token in text.split("|"))

    own, usual = tmp_path / "own", tmp_path / "usual"
    TextClassifier(tokenizer=split).fit(["New York|\n", "new york|\ud800"], ["upper", "lower"]).save(own)
    assert TextClassifier.load(own, tokenizer=split).predict(["\ud800", "New York"]).tolist() == ["lower", "upper"]
    with pytest.raises(ValueError, match="its own tokenizer"):
        TextClassifier.load(own)
    TextClassifier().fit(TEXTS, LABELS).save(usual)
    with pytest.raises(ValueError, match="the built-in one"):
        TextClassifier.load(usual, tokenizer=split)


def test_parameters_set_after_fit_reach_neither_predictions_nor_the_file(tmp_path):
    model = TextClassifier(k=2).fit(TEXTS, LABELS).set_params(k=0, tokenizer=list)
    assert model.predict(NEW).tolist() == EXPECTED
    model.save(tmp_path / "model")
    assert TextClassifier.load(tmp_path / "model").k == 2
