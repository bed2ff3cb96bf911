"""Draw docs/accuracy.png from the first table of docs/accuracy.md, so that the two cannot disagree."""

import math
from itertools import dropwhile, takewhile
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[2] / "docs"
MARKERS = {"With known labels": "o", "Without": "o", '`head="linear"`': "x", "Boosting": "^", "Best published": "|"}


def first_table(page):
    lines = dropwhile(lambda line: not line.startswith("|"), page.read_text().splitlines())
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in takewhile(bool, lines))
    return [dict(zip(header, row, strict=True)) for row in rows]


def main():
    rows = first_table(DOCS / "accuracy.md")
    axes = Figure(figsize=(8, 4.5), layout="constrained").subplots()
    for column, marker in MARKERS.items():
        scores = [float(row[column] or math.nan) for row in rows]
        style = {"color": "black", "s": 250} if marker == "|" else {"alpha": 0.8}
        axes.scatter(scores, [row["Graph"] for row in rows], marker=marker, label=column.strip("`"), **style)
    axes.set_xlabel("Test score in percent, in each graph's own metric")
    axes.invert_yaxis()
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.legend(frameon=False, loc="outside upper center", ncols=len(MARKERS), fontsize=9)
    axes.figure.savefig(DOCS / "accuracy.png", dpi=110)


if __name__ == "__main__":
    main()
