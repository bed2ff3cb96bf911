"""The docs' snippets. Those marked `py`, and not `python`, need something that not every environment has."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def snippets(page, kind="python"):
    return re.findall(rf"^```{kind}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def special_pipeline(word):
    """The snippet of pipelines.md that holds `word`, after the one that sets its names up."""
    page = ROOT / "docs" / "pipelines.md"
    (special,) = (snippet for snippet in snippets(page, "py") if word in snippet)
    return "".join([*snippets(page)[:2], special])
