"""Rewriting what is not plain CSV, so that one CSV reader can cut it. Lines keep their numbers.

`mark` is the separator. The text starts with a line break, as patterns that do are quicker than those with `^`. For
speed too, a pattern is tried only if the text holds one of its characters.
"""

import re

COMMENT_MARKS = "#%"


def quoted_cell(mark: str) -> str:
    """A pattern for a cell in quotes, which may lack the closing one."""
    return f'"(?<=[{mark}\n]")[^"]*(?:""[^"]*)*"?'


def plain_edges(text: str, mark: str) -> str:
    """Turn the dict that networkx ends an edge with into its weight, or 1, and a printed tuple into its cells."""
    if "}" in text and re.search(r"\{(?:'.*)?\}\n", text):
        text = re.sub(r"\{.*'weight': (?:np\.\w+\()?([^,)}]+).*\}\n", r"\1\n", text)
        text = re.sub(rf"{re.escape(mark)}\{{(?:'.*)?\}}\n", f"{mark}1\n", text)
    if text.startswith("\n("):
        text = re.sub(r"\n\(([^()\n]*,[^()\n]*)\),?(?=\n)", r"\n\1", text)
    return text


def plain_quotes(text: str, mark: str) -> str:
    """Double the quotes that R and MySQL escape with a backslash, and move opening quotes up to their separator."""
    if "\\" in text and re.search(rf'\\"[^"{mark}\n]', text):
        text = text.replace('\\"', '""')
    if mark != " " and '"' in text and f"{mark} " in text:
        text = re.sub(rf'([{mark}\n]) +"(?!"[^{mark}\s])', r'\1"', text)
    return text


def without_comments(text: str, mark: str, id_marks: str) -> str:
    """Empty the lines that are no rows. `id_marks` are the comment marks that may also start an id, as in `#python`."""
    if not any(sign[0] in text and sign in text for sign in ("#", "%", "```", "--", "(")):
        return text
    lines = [
        "[#%][ #%\t].*",
        f"[#%][^{mark}\n]*",
        *(f"{sign}(?!N/A|[A-Z/0]+[!?]).*" for sign in COMMENT_MARKS if sign not in id_marks),  # but not #REF!
        "```.*",
        f"[+|: ]*--[-+|: {mark}]*",  # SQL shells draw rules,
        r"\(\d+ rows?( affected)?\)",  # and count the rows.
    ]
    comment = f"(?P<start>\n) *(?:{'|'.join(lines)})(?=\n)"
    if mark == " ":
        comment += r"| #(?=\s).*"
    if not re.search(comment, text):
        return text
    return re.sub(f"(?P<cell>{quoted_cell(mark)})|{comment}", r"\g<cell>\g<start>", text)


def single_spaced(text: str) -> str:
    """One space between cells, and none around them. (A pattern is many times slower.)"""
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace("\n ", "\n").replace(" \n", "\n")
