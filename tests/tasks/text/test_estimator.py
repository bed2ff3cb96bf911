import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from sgc_dgl import TextClassifier
from sgc_dgl.datasets.text import load_text

TEXTS = [
    "The keeper saved a late penalty.",
    "A header won the match in extra time!",
    "The striker missed the goal, and the match was lost.",
    "Simmer the onions in butter.",
    "Bake the bread until the crust is brown.",
    "Whisk eggs, butter and crème fraîche.",
    "明天有大雨",
    "Heavy rain and wind tomorrow.",
    "Завтра дождь и ветер",
]
LABELS = ["sport"] * 3 + ["food"] * 3 + ["weather"] * 3
NEW, EXPECTED = ["a penalty goal", "BREAD with butter", "大雨", "дождь"], ["sport", "food", "weather", "weather"]


def topics(size, n_classes, seed=0):
    """Documents of ten words, of which about half come from their class's own five."""
    random = np.random.RandomState(seed)
    classes = np.arange(size) % n_classes
    own = 5 * classes[:, None] + random.randint(5, size=(size, 10))
    words = np.where(random.rand(size, 10) < 0.5, own, random.randint(5 * n_classes, size=(size, 10)))
    return [" ".join(f"w{word}" for word in row) for row in words], classes


@pytest.fixture(scope="module")
def fitted():
    return TextClassifier().fit([*TEXTS, ""], [*LABELS, "food"])


@pytest.mark.parametrize("settings", [{}, {"model": "sgc"}, {"k": 0}, {"k": 3}, {"l2": 1e-6}, {"window": 2}])
def test_new_documents_in_any_script(settings):
    assert TextClassifier(**settings).fit(TEXTS, LABELS).predict(NEW).tolist() == EXPECTED


def test_a_prediction_depends_on_no_other_text(fitted):
    together = fitted.predict_proba(NEW)
    np.testing.assert_allclose(together, [fitted.predict_proba([text])[0] for text in NEW], atol=1e-6)
    np.testing.assert_allclose(together.sum(1), 1, atol=1e-6)
    assert fitted.classes_[together.argmax(1)].tolist() == EXPECTED


def test_unseen_words_and_empty_documents(fitted):
    empty, unseen, plain, padded = fitted.predict_proba(["", "zyzzyva ∰", "butter", "zyzzyva butter"])
    assert empty.sum() == pytest.approx(1)
    np.testing.assert_array_equal(unseen, empty)
    np.testing.assert_array_equal(padded, plain)
    assert (fitted.predict([]).shape, fitted.predict_proba([]).shape) == ((0,), (0, 3))


def test_identical_texts_give_the_commonest_class():
    assert TextClassifier().fit(["same"] * 300, [0, 1, 1] * 100).predict(["same", ""]).tolist() == [1, 1]


def test_the_graph_carries_a_class_to_words_that_no_labelled_text_has():
    model = TextClassifier().fit(["cat", "car"], ["pet", "vehicle"], unlabeled=["cat kitten", "car truck"] * 3)
    assert model.predict(["kitten", "truck"]).tolist() == ["pet", "vehicle"]


@pytest.mark.parametrize("n_classes", [2, 70])
def test_tuned_fits_are_accurate_calibrated_and_repeatable(n_classes):
    texts, classes = topics(1000, n_classes, seed=1)
    chances, again = (TextClassifier(seed=3).fit(*topics(1400, n_classes)).predict_proba(texts) for _ in range(2))
    accuracy = np.mean(chances.argmax(1) == classes)
    assert accuracy > 0.9
    assert chances.max(1).mean() == pytest.approx(accuracy, abs=0.05)
    np.testing.assert_array_equal(chances, again)


def test_labels_that_are_noise_get_low_confidence():
    texts, classes = topics(600, 40)
    model = TextClassifier().fit(texts, np.random.RandomState(0).permutation(classes) % 2)
    assert model.predict_proba(topics(200, 40, seed=1)[0]).max(1).mean() < 0.6


@pytest.mark.parametrize("texts", [tuple, iter, np.array, pd.Series, lambda texts: pd.Series(texts, range(9, 0, -1))])
@pytest.mark.parametrize("labels", [torch.tensor, np.array, pd.Series, pd.Categorical])
def test_containers(texts, labels):
    model = TextClassifier().fit(texts(TEXTS), labels([7] * 3 + [-1] * 3 + [40] * 3))
    assert model.predict(NEW).tolist() == [7, -1, 40, 40]


def test_torchs_global_modes_change_nothing():
    expected = TextClassifier().fit(TEXTS, LABELS).predict_proba(NEW)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.autocast("cpu"):
            np.testing.assert_array_equal(TextClassifier().fit(TEXTS, LABELS).predict_proba(NEW), expected)
    finally:
        torch.set_default_dtype(torch.float32)


def test_max_words_keeps_the_most_frequent():
    model = TextClassifier(max_words=2).fit(["rare up up", "down odd down"], [1, 0])
    assert list(model.vocabulary_) == ["up", "down"]
    assert model.predict(["down", "up"]).tolist() == [0, 1]


@pytest.mark.parametrize("labels", [LABELS, [0.5] * 3 + [2.0] * 6, [True] * 3 + [False] * 6])
def test_save_and_load(labels, tmp_path):
    model = TextClassifier(model="sgc", k=np.int64(2), seed=4).fit(TEXTS, labels)
    model.save(tmp_path / "model.safetensors")
    loaded = TextClassifier.load(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    np.testing.assert_array_equal(loaded.predict(NEW), model.predict(NEW), strict=True)
    assert (repr(loaded), loaded.l2_) == (repr(model), model.l2_)


def test_a_file_of_format_1_still_opens():
    model = TextClassifier.load(Path(__file__).with_name("format_1.safetensors"))
    assert model.predict(NEW).tolist() == EXPECTED
    np.testing.assert_allclose(model.predict_proba(NEW).max(1), [0.84488, 0.83876, 0.83197, 0.77898], atol=1e-4)


def test_own_tokenizer_must_come_back_with_the_file(fitted, tmp_path):
    def split(text):
        return (token for token in text.split("|"))

    own, usual = tmp_path / "own", tmp_path / "usual"
    TextClassifier(tokenizer=split).fit(["New York|\n", "new york|\ud800"], ["upper", "lower"]).save(own)
    assert TextClassifier.load(own, tokenizer=split).predict(["\ud800", "New York"]).tolist() == ["lower", "upper"]
    with pytest.raises(ValueError, match="its own tokenizer"):
        TextClassifier.load(own)
    fitted.save(usual)
    with pytest.raises(ValueError, match="the built-in one"):
        TextClassifier.load(usual, tokenizer=split)


@pytest.mark.parametrize(
    ("texts", "labels", "error", "message"),
    [
        (["a", "b"], ["x", "x"], ValueError, "the single class 'x'"),
        ([], [], ValueError, "from 2 to 2,000 classes"),
        (["a"] * 2001, range(2001), ValueError, "but has 2,001"),
        (["a", "b"], [0], ValueError, "each of the 2 texts, but has 1"),
        (["a", "b"], [0, None], ValueError, "entry 1 is None"),
        (["a", "b"], [float("nan"), 1], ValueError, "entry 0 is nan"),
        (["a", "b"], [[0, 1], [1, 0]], ValueError, "one number or string a text"),
        (["a", "b"], [1, "1"], TypeError, "mixes text and numbers"),
        (["a", "b"], {0, 1}, TypeError, "labels must be a list"),
        ("ab", [0, 1], TypeError, "texts must be a list .* a str"),
        (pd.DataFrame({"a": ["a", "b"], "b": ["c", "d"]}), [0, 1], TypeError, r"shape \(2, 2\)"),
        (["a", None], [0, 1], TypeError, "entry 1 is None"),
        (["", "?"], [0, 1], ValueError, "no words"),
    ],
)
def test_bad_input_is_refused_and_the_last_model_kept(fitted, texts, labels, error, message):
    with pytest.raises(error, match=message):
        fitted.fit(texts, labels)
    assert fitted.predict(NEW).tolist() == EXPECTED


@pytest.mark.parametrize(
    "setting",
    [{"model": "gcn"}, {"k": -1}, {"alpha": 2}, {"window": 1}, {"l2": 0}, {"seed": -1}, {"tokenizer": "word"}],
)
def test_bad_settings(setting):
    with pytest.raises((TypeError, ValueError), match=f"^{next(iter(setting))} "):
        TextClassifier(**setting)


@pytest.mark.parametrize("tokenizer", [str.lower, len, lambda text: [1], lambda text: [[text]]])
def test_a_tokenizer_must_give_strings(tokenizer):
    with pytest.raises(TypeError, match="tokenizer must return a list of strings"):
        TextClassifier(tokenizer=tokenizer).fit(TEXTS, LABELS)


def test_unfitted():
    with pytest.raises(ValueError, match="not fitted"):
        TextClassifier().predict(NEW)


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
