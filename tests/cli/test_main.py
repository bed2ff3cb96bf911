"""What all commands share, and the program as a process."""

import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from tqdm import tqdm

from sgc_dgl import progress
from sgc_dgl.cli import COMMANDS, main
from tests.cli.sample import QUICK, flags, tables, write_graph


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_help_loads_no_heavy_library(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "sgc_dgl", *command, "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("usage: sgc-dgl")
    loaded = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
    assert "argparse" in loaded
    assert not loaded & {"torch", "numpy", "pandas", "pyarrow", "dgl", "matplotlib"}


def test_a_whole_run_in_a_pipe_loads_only_what_it_needs(trained, tmp_path):
    arguments = ["predict", *flags(trained), "--model", trained / "out", "--out", tmp_path]
    code = "import sys, sgc_dgl.cli; sys.exit(sgc_dgl.cli.main() or sorted(UNNEEDED & sys.modules.keys()) or 0)"
    code = code.replace("UNNEEDED", "{'dgl', 'matplotlib'}")
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required: COMMAND"),
        ("train --k many", "argument --k: invalid int value: 'many'. See `sgc-dgl train --help`"),
        ("train", "no graph to read"),
        ("train {files} --out out --label v --label w", "--label is given twice"),
        ("train {files} --out out --day-first --month-first", "not allowed with"),
        ("train nowhere", "'nowhere'"),
        ("train cora --directed", "--directed is for files"),
        ("train {files}", "Name a folder for them with --out"),
        ("train --edges edges.csv --out out", "edges.csv has no labels to learn from"),
        ("train --edges gone.csv --nodes nodes.csv --out out", "gone.csv: No such file or directory"),
        ("train {files} --out nodes.csv/out", "--out must be a folder that can be written"),
        ("train {files} --out out --k -1", "k must be a number of hops"),
        ("train {files} --out out --device abacus", "--device must be 'cpu', 'cuda'"),
        ("cluster {files} --out out --device cuda:99", "--device is 'cuda:99', but"),
        ("train {files} --out out --categories nothing", "has no column 'nothing'"),
        ("train {files} --out out --seed -1", "seed must be"),
        ("train {files} --out out --encoding morse", "is not morse text"),
        ("train {files} --out out --decimal x", "Pass --decimal '.', or --decimal ','."),
        ("train {files} --out out --nodes-separator x", "There is no separator 'x'"),
        ("train {files} --out out --weight 2 --unweighted", "contradict each other"),
        ("train --edges edges.csv --nodes predictions.csv --out .", "predictions.csv is an input"),
    ],
)
def test_a_mistake_gets_one_line(fail, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(write_graph(tmp_path))
    shutil.copy("nodes.csv", "predictions.csv")
    assert message in fail(*arguments.format(files="--edges edges.csv --nodes nodes.csv").split())


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(trained, tmp_path, monkeypatch, is_terminal):
    screen = io.StringIO()
    monkeypatch.setattr(screen, "isatty", lambda: is_terminal)
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "_Bar", lambda *args, **options: tqdm(*args, **{**options, "delay": 0}))
    assert main(["train", *flags(trained), *QUICK, "--out", str(tmp_path)]) == 0
    shown = screen.getvalue()
    assert ("Reading" in shown and "Searching" in shown) if is_terminal else shown == ""


def test_a_screen_that_lacks_a_letter_gets_its_code(trained, tmp_path, monkeypatch):
    write_graph(tmp_path, nodes=tables()[1].assign(größe="small"))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(screen := io.BytesIO(), "ascii", write_through=True))
    assert main(["predict", *flags(tmp_path), "--model", str(trained / "out"), "--out", str(tmp_path)]) == 0
    assert rb"gr\xf6\xdfe" in screen.getvalue()


@pytest.mark.skipif(not shutil.which("bash"), reason="the walk-through is written for bash")
def test_the_walk_through_in_the_docs(tmp_path):
    """Its shell blocks run in order, and print each line of its text blocks."""
    page = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")
    script, shown = ("".join(re.findall(rf"```{kind}\n(.*?)```", page, re.DOTALL)) for kind in ("sh", "text"))
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    options = {"cwd": tmp_path, "env": {**os.environ, "PATH": path}, "capture_output": True, "text": True}
    done = subprocess.run(["bash", "-e", "-c", script], **options)
    assert done.returncode == 0, done.stderr
    assert shown
    assert set(shown.splitlines()) <= set(done.stdout.splitlines())
