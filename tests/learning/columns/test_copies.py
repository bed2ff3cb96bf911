import numpy as np
import pandas as pd
import pytest

from sgc_dgl.learning.columns import label_copies


@pytest.mark.parametrize("share", [0.5, 0.05])
def test_only_the_columns_that_give_the_class_are_named(frame, share):
    random = np.random.default_rng(0)
    score = np.sort(random.uniform(size=len(frame)))  # Rows in the order of their labels must not mislead.
    labels = np.where(score < share, "fraud", "fine")
    copies = {
        "code": (labels == "fraud").astype(int),
        "verdict": np.char.upper(labels),
        "score": score,
        "refunded_on": pd.Series(frame["joined"]).where(labels == "fraud"),
    }
    others = {"hint": score + random.normal(0, 0.2, len(frame)), "same": 1, "name": frame.index.astype(str) + "x"}
    assert label_copies(frame.assign(**copies, **others), labels, np.ones(len(frame), bool)) == list(copies)


def test_a_target_in_other_units_is_a_copy(frame):
    random = np.random.default_rng(0)
    income = random.lognormal(size=len(frame))
    table = frame.assign(log_income=np.log(income), rent=income * random.lognormal(0, 0.2, len(frame)))
    assert label_copies(table, income, np.arange(200), numeric=True) == ["log_income"]


def test_a_few_labels_accuse_no_column(frame):
    assert label_copies(frame, frame["city"], np.arange(6)) == []
