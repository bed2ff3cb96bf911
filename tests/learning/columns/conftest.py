import numpy as np
import pandas as pd
import pytest

N = 300
WORDS = ["graph", "node", "edge", "label", "hop", "filter", "kernel", "layer", "sparse", "dense", "model", "class"]


@pytest.fixture
def frame():
    """A column of every kind."""
    random = np.random.default_rng(0)
    age = random.normal(40, 10, N).round(1)
    age[::10] = np.nan
    return pd.DataFrame(
        {
            "age": age,
            "city": random.choice(["Oslo", "New York", "Lima"], N),
            "member": random.choice(["yes", "no"], N),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 1000, N), "D"),
            "about": [" ".join(random.choice(WORDS, 8)) for _ in range(N)],
            "position": list(random.normal(size=(N, 3))),
        }
    )
