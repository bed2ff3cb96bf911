import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl.cli import outputs
from sgc_dgl.cli.outputs import as_inert_text, replacing_files
from tests.cli.sample import contents


@pytest.mark.parametrize("text", ["=A1", "+x", "-2+3", "@SUM(1)", "-", "\t=1", "-inf", "-1\n=2", "'=A1"])
def test_a_formula_gets_an_apostrophe(text):
    assert as_inert_text(text) == "'" + text


@pytest.mark.parametrize("text", ["-1", "+2.5", "-.5", "-1e-3", "007", "a=b", "'tis", ""])
def test_other_text_stays(text):
    assert as_inert_text(text) == text


@given(st.sets(st.text("'=-1a", max_size=3), min_size=20))
def test_different_ids_stay_different(ids):
    assert len(set(map(as_inert_text, ids))) == len(ids)


def test_an_interrupt_among_the_renames_does_not_mix_two_runs(tmp_path, monkeypatch):
    publish = outputs.publish

    def publish_and_interrupt(scratch, target):
        publish(scratch, target)
        monkeypatch.undo()
        raise KeyboardInterrupt

    for name in "abc":
        (tmp_path / name).write_text("old")
    monkeypatch.setattr(outputs, "publish", publish_and_interrupt)
    with pytest.raises(KeyboardInterrupt), replacing_files(tmp_path) as scratch:
        for name in "ab":
            (scratch / name).write_text("new")
    assert contents(tmp_path) == {"a": b"new", "b": b"new", "c": b"old"}
