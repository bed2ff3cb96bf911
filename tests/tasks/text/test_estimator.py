import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.model_selection import GridSearchCV, cross_val_score

from sgc_dgl import TextClassifier
from sgc_dgl.tasks.text.tuning import calibrate
from tests.tasks.text.sample import EXPECTED, LABELS, NEW, TEXTS, topics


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


@pytest.mark.parametrize("repeats", [np.full(600, 3), 1 + 20 * (np.arange(600) % 7 == 0)], ids=["all", "some"])
def test_repeats_change_nothing(repeats):
    (texts, classes), (new, _) = topics(600, 8), topics(100, 8, seed=1)
    expected = TextClassifier().fit(texts, classes).predict_proba(new)
    copies = [f"{text.upper()}!" for text in np.repeat(texts, repeats - 1)]
    model = TextClassifier().fit(texts + copies, [*classes, *np.repeat(classes, repeats - 1)], unlabeled=texts[:50])
    np.testing.assert_array_equal(model.predict_proba(new), expected)


def test_near_copies_do_not_raise_the_confidence():
    random = np.random.RandomState(0)
    texts = [" ".join(f"w{word}" for word in words) for words in random.randint(2000, size=(800, 30))]
    known, new, labels = texts[:400], texts[400:], random.randint(2, size=400).tolist()
    forwarded = [f"fwd {number}: {text}" for number, text in enumerate(known * 2)]
    assert TextClassifier().fit(known + forwarded, labels * 3).predict_proba(new).max(1).mean() < 0.6


def test_scikit_learns_searches_take_it():
    texts, classes = topics(150, 3)
    assert cross_val_score(TextClassifier(), texts, classes, cv=3).min() > 0.8
    search = GridSearchCV(TextClassifier(), {"max_words": [1, 100]}, cv=3, scoring="neg_log_loss", error_score="raise")
    assert search.fit(pd.Series(texts), classes.astype(str)).best_params_ == {"max_words": 100}
    assert len(search.best_estimator_.vocabulary_) == 15


def test_score_is_the_share_that_is_right(fitted):
    assert fitted.score(NEW, ["sport", "food", "food", "unheard of"]) == 0.5
    with pytest.raises(TypeError, match="labels holds 0, but the classes are like 'sport'"):
        fitted.score(NEW, [0, 1, 2, 2])


def test_calibration_finds_the_true_sharpness():
    scores = torch.randn(5000, 4)
    classes = torch.multinomial((2 * scores).softmax(1), 1)[:, 0]
    assert calibrate(scores.numpy(), classes.numpy(), np.ones(5000, np.float32)).sharpness == pytest.approx(2, rel=0.1)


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


@pytest.mark.parametrize(
    ("texts", "labels", "error", "message"),
    [
        (["a", "b"], ["x", "x"], ValueError, "the single class 'x'"),
        ([], [], ValueError, "two classes or more .* none"),
        (["a"] * 2001, range(2001), ValueError, "2,001 classes, and the limit is 2,000"),
        (["a", "b"], [0], ValueError, "each of the 2 texts, but has 1"),
        (["a", "b"], [0, None], ValueError, "first text 1. Pass those texts as unlabeled"),
        (["a", "b", "c"], ["x", "y", ""], ValueError, "missing for 1 texts, first text 2"),
        (["a", "b"], [float("nan"), 1], ValueError, "first text 0"),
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
