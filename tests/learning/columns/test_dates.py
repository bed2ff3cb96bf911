from datetime import datetime, timedelta, timezone

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sgc_dgl.learning.columns.dates import are_dates
from sgc_dgl.learning.columns.spec import ColumnSpec
from sgc_dgl.questions import Question

SPELLINGS = [
    "%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%m-%d-%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y",
    "%d%b%Y", "%A, %d %B %Y", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M",
    "%m/%d/%Y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S +0000 %Y", "%Y-%m", "%b %Y",
    "%Y\u5e74%m\u6708%d\u65e5",
]  # fmt: skip
MOMENTS = st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)), max_size=4)


def parse_dates(cells, day_first=None):
    return ColumnSpec("x", "date", day_first=day_first).values(cells)[:, 0]


def seconds(*fields):
    return datetime(*fields, tzinfo=timezone.utc).timestamp()


@pytest.mark.parametrize("spelling", SPELLINGS)
@settings(max_examples=8, derandomize=True, deadline=None)
@given(moments=MOMENTS)
def test_every_spelling_gives_the_moment(spelling, moments):
    cells = [moment.strftime(spelling) for moment in [*moments, datetime(2024, 1, 31, 0, 5)]]
    expected = [seconds(*datetime.strptime(cell, spelling).timetuple()[:6]) for cell in cells]
    np.testing.assert_array_equal(parse_dates(pa.array([*cells, "NA"])), [*expected, np.nan])


@pytest.mark.parametrize("minutes", [0, 330, -300])
def test_a_zone_gives_the_same_instant(minutes):
    moment = datetime(2024, 1, 1, 2, tzinfo=timezone.utc).astimezone(timezone(timedelta(minutes=minutes)))
    cells = [moment.isoformat(), moment.strftime("%d %b %Y %H:%M %z")]
    assert parse_dates(pa.array(cells)).tolist() == [seconds(2024, 1, 1, 2)] * 2


def test_spellings_may_be_mixed():
    cells = ["1st of Sept 2024", "September 1st, 2024", "2024-9-1", "1. 9. 2024"]
    assert parse_dates(pa.array(cells)).tolist() == [seconds(2024, 9, 1)] * 4


def test_the_order_is_asked_for_only_where_no_cell_tells():
    with pytest.raises(Question, match="day_first=True"):
        parse_dates(pa.array(["01/02/2024"]))
    assert parse_dates(pa.array(["01/02/2024"]), day_first=True)[0] == seconds(2024, 2, 1)
    assert parse_dates(pa.array(["01/02/2024"]), day_first=False)[0] == seconds(2024, 1, 2)
    assert parse_dates(pa.array(["01/02/2024", "13/02/2024"]))[0] == seconds(2024, 2, 1)
    assert parse_dates(pa.array(["02/02/2024"]))[0] == seconds(2024, 2, 2)


@pytest.mark.parametrize("cells", [["2024"], ["2024.01"], ["1.2.10"], ["March"], ["2024-02-31"], ["market 2024"]])
def test_other_text_is_no_date(cells):
    assert not are_dates(pa.array(cells)).any()
