"""The Python snippets of the README and the docs run, and their links lead somewhere."""

import re
import shlex
import sys

import pytest

from sgc_dgl.cli import build_parser
from sgc_dgl.torch_internals import HAS_CUSTOM_OPS
from tests.processes import run
from tests.snippets import ROOT, snippets, special_pipeline

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page)], ids=lambda p: p.name)
def test_snippets_run(page, dgl, tmp_path, monkeypatch):
    """A page's snippets run in order, as one program."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SGC_DGL_DATA", raising=False)
    exec(compile("\n".join(snippets(page)), page.name, "exec"), {"__name__": "__main__"})


@pytest.mark.skipif(not HAS_CUSTOM_OPS, reason="needs torch 2.4")
def test_the_snippet_for_torchs_tools(dgl, tmp_path):
    run(f"import os; os.chdir({str(tmp_path)!r})\n" + special_pipeline("torch.export"))


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
def test_the_snippet_for_distributed_training(dgl):
    one_rank = {"RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}
    run(special_pipeline("Distributed"), **one_rank, GLOO_SOCKET_IFNAME="lo")


def test_every_command_in_the_docs_has_valid_flags():
    lines = "".join(snippet for page in PAGES for snippet in snippets(page, "sh"))
    commands = re.findall(r"(?:^sgc-dgl|-m sgc_dgl) (.*)", lines, re.MULTILINE)
    assert len(commands) > 5
    for command in commands:
        assert callable(build_parser().parse_args(shlex.split(command)).run)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
