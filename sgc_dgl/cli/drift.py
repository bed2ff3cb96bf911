"""What has changed in the columns since training. A model meets a new unit or new levels without any error."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sgc_dgl.learning.columns import ColumnEncoder
from sgc_dgl.learning.columns.cells import MISSING_CODE, Columns, Text
from sgc_dgl.learning.matrix import as_dense

_MOST_ROWS = 20_000


class Profile(NamedTuple):
    """What a column was like. The defaults are for a model that has kept none."""

    filled: float = 0.0  # The share of its cells that have a value,
    familiar: float = 1.0  # and the share of those that lie in `limits`, or that the encoder knows.
    limits: list[float] | None = None  # of the middle 98% of its numbers, without zeros


def profile(
    columns: Columns, encoder: ColumnEncoder, earlier: Mapping[str, Profile] | None = None
) -> dict[str, Profile]:
    """Each column that `encoder` uses, as measured against the `earlier` limits, if there are any."""
    sample = columns.take(np.random.RandomState(0).permutation(columns.n_rows)[:_MOST_ROWS])
    encoded, outputs, profiles = encoder.transform(sample), encoder.slices_, {}
    for name in (name for name in encoder.kinds_ if name in columns.specs):
        spec, limits = columns.specs[name], None
        if spec.kind in ("category", "text"):
            is_filled = Text.of(sample[name]).codes != MISSING_CODE
            is_familiar = np.ravel(abs(encoded[:, outputs[name]]).sum(1))[is_filled] > 0
        else:
            values = as_dense(spec.values(sample[name]))
            is_filled = np.isfinite(values[:, 0])
            values = values[np.isfinite(values) & (values != 0)]
            if earlier is not None:
                limits = earlier.get(name, Profile()).limits
            elif len(values):
                limits = np.quantile(values.astype(float), [0.01, 0.99], method="nearest").tolist()
            is_familiar = values == values.clip(*limits) if limits else np.ones(1, bool)
        profiles[name] = Profile(
            float(is_filled.mean()), float(is_familiar.mean()) if len(is_familiar) else 1.0, limits
        )
    return profiles


def changes(columns: Columns, encoder: ColumnEncoder, earlier: Mapping[str, Profile]) -> dict[str, str]:
    """The columns that have less than half as many values as they had, or as many familiar ones."""
    found = {}
    for name, now in profile(columns, encoder, earlier).items():
        then = earlier.get(name, Profile())
        if not now.filled:
            found[name] = "it is empty"
        elif now.filled < then.filled / 2:
            found[name] = f"it has a value for {now.filled:.0%} of the nodes, and had one for {then.filled:.0%}"
        elif now.familiar < then.familiar / 2:
            is_plain = now.limits and encoder.kinds_[name] != "date"
            where = "their range in training" + (", {:,.4g} to {:,.4g}".format(*now.limits or ()) if is_plain else "")
            how = f"lie outside {where}" if now.limits else "were not seen in training"
            found[name] = f"{1 - now.familiar:.0%} of its values {how}"
    return found
