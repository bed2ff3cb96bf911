"""A command replaces its own earlier results, all at once, and nothing else."""

import errno
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from sgc_dgl.cli import results
from sgc_dgl.cli.figures import training
from sgc_dgl.cli.results import Results
from tests.cli.sample import QUICK, contents, flags, read_metrics


def write(folder, text, names="ab"):
    Results(folder, "train").write(dict.fromkeys(names, partial(Path.write_text, data=text)), {"text": text})


def texts(folder):
    """What each file holds, or for metrics.json what it says that they hold."""
    return {path.name: path.read_text() for path in folder.glob("?")} | {"metrics": read_metrics(folder)["text"]}


@pytest.fixture
def out(mixed, tmp_path):
    return shutil.copytree(mixed / "out", tmp_path / "out")


@pytest.mark.parametrize("command", ["predict", "cluster"])
def test_another_commands_results_are_kept(fail, mixed, out, command):
    model = ["--model", out] if command == "predict" else []
    assert "holds the results of `sgc-dgl train`" in fail(command, *flags(mixed), *model, "--out", out)
    assert contents(out) == contents(mixed / "out")


@pytest.mark.parametrize("name", ["model.safetensors", "predictions.csv", "metrics.json"])
@pytest.mark.parametrize("is_among_results", [False, True])
def test_a_users_own_file_is_kept(fail, trained, out, tmp_path, name, is_among_results):
    folder = out if is_among_results else tmp_path
    (folder / name).write_text('{"accuracy": "my own"}')
    assert f"{folder / name} " in fail("train", *flags(trained), "--out", folder)
    assert (folder / name).read_text() == '{"accuracy": "my own"}'


def test_a_second_run_leaves_none_of_the_first_and_all_other_files(run, trained, out):
    (out / "notes.txt").write_text("mine")
    run("train", *flags(trained), *QUICK, "--out", out)
    assert set(contents(out)) == {*read_metrics(out)["files"], "metrics.json", "notes.txt"}
    assert not (out / "embeddings.csv").exists()
    run("predict", *flags(trained), "--model", out, "--out", out / "later")


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (KeyboardInterrupt(), "interrupted"),
        (OSError(errno.ENOSPC, "No space left on device"), "{out}/report.png: No space left on device"),
        (MemoryError(), "out of memory"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "out of memory"),
    ],
)
def test_a_failed_run_says_why_and_leaves_the_earlier_files(fail, trained, mixed, out, monkeypatch, error, message):
    def draw(*_, **__):
        raise error

    monkeypatch.setattr(training, "draw_training", draw)
    assert message.format(out=out) in fail("train", *flags(trained), *QUICK, "--out", out)
    assert contents(out) == contents(mixed / "out")


def test_ctrl_c_among_the_renames_waits_for_them(tmp_path, monkeypatch, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    request.addfinalizer(partial(signal.signal, signal.SIGINT, inherited))

    def publish_and_interrupt(scratch, target, publish=results.publish):
        publish(scratch, target)
        signal.raise_signal(signal.SIGINT)

    write(tmp_path, "old")
    monkeypatch.setattr(results, "publish", publish_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, "new")
    assert texts(tmp_path) == {"a": "new", "b": "new", "metrics": "new"}


@pytest.mark.parametrize("last", ["metrics.json", "a", "b"])
def test_a_run_that_dies_among_the_renames_mixes_nothing_and_can_be_repeated(tmp_path, monkeypatch, last):
    def publish_or_die(scratch, target, publish=results.publish):
        if target.name == last:
            raise SystemExit
        publish(scratch, target)

    write(tmp_path, "old")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(results, "publish", publish_or_die)
        write(tmp_path, "new")
    assert len(set(texts(tmp_path).values())) == 1
    write(tmp_path, "again")
    assert texts(tmp_path) == {"a": "again", "b": "again", "metrics": "again"}


def test_what_a_killed_run_left_aside_is_cleared(tmp_path):
    (tmp_path / ".unfinished-sgc-dgl").mkdir()
    (tmp_path / ".unfinished-sgc-dgl" / "a").write_text("half")
    write(tmp_path, "new")
    assert set(contents(tmp_path)) == {"a", "b", "metrics.json"}


def test_twenty_rounds_of_two_writers_leave_the_files_of_one(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        for _ in range(20):
            list(pool.map(partial(write, tmp_path, names="abcdef"), ["one", "two"]))
            assert len(set(texts(tmp_path).values())) == 1
            assert len(contents(tmp_path)) == 7
