"""MkDocs' hooks: add the pages that live outside this folder, and render formulas with no script or network."""

import html
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
OUTSIDE = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "LICENSE": "licence.md",
    "sgc_dgl/datasets/CORA.md": "cora.md",
}
LINK = re.compile(r"(?<=\]\()(?:\.\./|docs/)?([^)#]*)")
FORMULA = re.compile(r'<(div|span) class="arithmatex">\\[\[(](.*?)\\[\])]</\1>', re.DOTALL)


def on_files(files, config):
    for source, page in OUTSIDE.items():
        files.append(File.generated(config, page, content=(ROOT / source).read_text(encoding="utf-8")))
    return files


def on_page_markdown(markdown, page, **_):
    """Links are written for the repository, where this folder is one of several."""
    if "/" in page.file.src_uri:
        return markdown
    return LINK.sub(lambda link: OUTSIDE.get(link[1], link[1]), markdown)


def on_page_content(content, **_):
    def render(formula):
        mathml = convert(html.unescape(formula[2]), display="block" if formula[1] == "div" else "inline")
        return f"<p>{mathml}</p>" if formula[1] == "div" else mathml

    return FORMULA.sub(render, content)
