"""Text files as people save them."""

import csv
import gzip
import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl.tables import read_graph
from sgc_dgl.tables.files import text as text_files
from sgc_dgl.tables.files.dialect import SEPARATORS, Dialect
from tests.tables.sample import EDGES, FEATURES, IDS, NODES, assert_is_sample, each_row, with_column, without_header


def semicolons(text):
    return text.replace(",", ";").replace(".", ",")


def upside_down(text):
    header, *rows = text.splitlines()
    return "\n".join([header, *reversed(rows)])


FORMS = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "rows in another order": upside_down,
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "spaces": lambda text: text.replace(",", " "),
    "aligned": lambda text: each_row(text, lambda row: [f"{cell:>9}" for cell in row]).replace(",", " \t"),
    "spaces and quotes": lambda text: each_row(text, lambda row: [f'"{cell}"' for cell in row]).replace(",", " "),
    "comments": lambda text: "# it's 5\" wide\n#\n" + text.replace(",", " ").replace("\nnull", " # a, b\n## c\nnull"),
    "comments with %": lambda text: "% made by hand\n%\n" + text.replace("\nnull", '\n% say "no\nnull'),
    "R's row names": lambda text: with_column(text, "", range(1, 6), first=True).removeprefix(",").replace(",", " "),
    "export details": lambda text: "Exported by,Ann\nDate,2024-05-01\n\n" + text,
    "group names above the header": lambda text: "Who,What,How\n" + text,
    "two files joined": lambda text: text.replace("\nnull", "\n" + text.split()[0] + "\nnull"),
    "psql": lambda text: text.replace(",", " | ").replace("\n", "\n-----+----+---\n", 1) + "(5 rows)\n",
    "Markdown": lambda text: (
        each_row(text, lambda row: ["", *row, ""]).replace(",", "|").replace("\n", "\n|--|--|\n", 1)
    ),
    "header as a comment": lambda text: "# " + text.replace(",", " "),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": semicolons,
    "decimal commas and tabs": lambda text: semicolons(text).replace(";", "\t"),
    "decimal commas in quotes": lambda text: each_row(text, lambda row: [f'"{cell}"' for cell in row]).replace(
        ".", ","
    ),
    "thousands commas": lambda text: text.replace("1250.25", '"1,250.25"'),
    "thousands points": lambda text: semicolons(text).replace("1250", "1.250"),
    "thousands spaces": lambda text: semicolons(text).replace("1250", "1\u00a0250"),
    "exponents and signs": lambda text: text.replace("1250.25", "+1.25025E3").replace("-", "\u2212"),
    "capitals in the header": lambda text: text.split("\n")[0].upper() + "\n" + without_header(text),
    "stray spaces": lambda text: each_row(text, lambda row: [f" {cell}\u00a0 " for cell in row]),
    "quotes after spaces": lambda text: each_row(text, lambda row: [f' "{cell}" ' for cell in row]),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n  \n,,\n"),
    "separator at the end": lambda text: text.replace("\n", ",\n"),
    "separator at the end of the data": lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1),
    "last separator left out": lambda text: text.replace(",\n", "\n"),
    "title": lambda text: "The pets of our street\n\n" + text,
    "title and spaces": lambda text: "The pets of our street\n" + text.replace(",", " "),
    "title with a comma": lambda text: "Pets, 2024\n" + semicolons(text),
    "title from a spreadsheet": lambda text: "Pets,,\n,,\n" + text,
    "Excel's separator line": lambda text: "sep=;\n" + semicolons(text),
    "code fence": lambda text: f"```csv\n{text}```\n",
    "pandas' row numbers": lambda text: with_column(text, "", range(5), first=True),
    "remarks": lambda text: with_column(text, "remark", ['"two\n# lines, ""quoted"""', "a", "", "b;c", "5 feet tall"]),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_graph(read, form):
    assert_is_sample(read(FORMS[form](EDGES), FORMS[form](NODES)))


@pytest.mark.parametrize(
    "form",
    [
        *("clean", "byte-order mark", "tabs", "spaces", "aligned", "comments", "decimal commas", "stray spaces"),
        *("empty rows", "separator at the end", "rows in another order"),
        *("title", "title and spaces", "title from a spreadsheet"),
    ],
)
def test_each_form_gives_the_same_graph_without_a_header(read, form):
    assert_is_sample(read(FORMS[form](without_header(EDGES)), FORMS[form](without_header(NODES)), label=-1))


def test_accents_match_however_they_are_stored_and_ids_stay_as_written(read):
    apart = unicodedata.normalize("NFD", "Zoë")
    assert_is_sample(read(EDGES.replace("Zoë", apart), NODES))
    assert read(EDGES, NODES.replace("Zoë", apart)).ids.tolist() == [apart if id == "Zoë" else id for id in IDS]


def test_gzip(tmp_path):
    edges, nodes = tmp_path / "edges.txt.gz", tmp_path / "nodes.csv.gz"
    edges.write_bytes(gzip.compress(EDGES.encode()))
    nodes.write_bytes(gzip.compress(NODES.encode()))
    assert_is_sample(read_graph(edges, nodes))
    edges.write_bytes(edges.read_bytes()[:-20])
    with pytest.raises(ValueError, match=r"edges\.txt\.gz is not a readable"):
        read_graph(edges, nodes)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_not_guessed(answers, encoding):
    files = EDGES.encode(encoding), NODES.encode(encoding)
    assert_is_sample(answers(r"nodes\.csv is not utf-8 text", *files)(["cp1252", "utf-16"].index(encoding)))


@pytest.mark.parametrize("separator", [",", " "])
def test_a_title_above_two_columns_is_no_header(read, separator):
    data = read(f"Friends\n7{separator}NA\nNA{separator}007\n")
    assert (data.graph.nnz, len(data.notes)) == (4, 1)


def test_skipped_titles_are_noted(read):
    [note] = read(nodes="Pets\nSeen in May\n" + NODES).notes
    assert "nodes.csv: skipped the title above the table (row 1, 2)" in note


def test_ids_may_start_with_a_hash(read):
    data = read("# tags\n#go #rust\n#rust c#\n", "# tags\n#go 1 a\n#rust 5 b\nc# 2 a\n", label=2)
    assert data.ids.tolist() == ["#go", "#rust", "c#"]
    assert data.graph.toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


def test_keywords_settle_the_header_and_the_separator(read):
    assert_is_sample(read("Exported,2024,May\nu,v,weight\n" + without_header(EDGES), edges_header=2))
    assert_is_sample(read(nodes=semicolons(NODES).replace(";", " "), nodes_separator="space"))


@pytest.mark.parametrize("gap", ["NA", "", "?", "\\N"])
def test_a_first_node_with_a_gap_is_no_header(read, gap):
    data = read("a,b\nb,c\n", f"a,{gap},p\nb,2,q\nc,3,p\n", label=-1)
    assert (data.ids.tolist(), data.labels.tolist()) == (["a", "b", "c"], ["p", "q", "p"])


@pytest.mark.parametrize("header", ["", "person,team\n"])
@pytest.mark.parametrize("rows", ["ann,red\nbo,blue\ncy,red\n", "u1,red\nu2,blue\nu3,green\n"])
def test_a_table_of_text_alone_has_a_header_or_not(read, header, rows):
    ids = [row.split(",")[0] for row in rows.split()]
    assert read(f"{ids[1]},{ids[2]}\n", header + rows, label=1).ids.tolist() == ids


def test_a_node_taken_for_the_header_is_found_again(answers):
    answer = answers("'ann' is not a node's id", "bo,cy\nann,bo\n", "ann,red\nbo,blue\ncy,green\n", label=1)
    assert answer(0).labels.tolist() == ["red", "blue", "green"]


def test_a_first_row_of_words_and_numbers_is_a_question(answers):
    answer = answers("row 1: 'age' stands in a column of numbers", "a,b\n", "pet,age,2024\na,1,2\nb,3,4\n")
    assert answer(0).feat.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("header", ["pet,0,1", "pet,2023,2024"])
def test_a_header_of_numbers_is_a_question(answers, header):
    nodes = header + "\n" + without_header(each_row(NODES, lambda row: row[:3]))
    answer = answers("row 1: this may be a header of numbers", EDGES, nodes)
    np.testing.assert_array_equal(answer(0).feat, FEATURES)
    assert len(answer(1).ids) == 6


def test_the_arrays_of_pandas_and_the_quotes_of_r(read):
    vectors = np.arange(90).reshape(3, 30) / 4
    nodes = pd.DataFrame({"id": ["a", "b", "c"], "emb": list(vectors)}).to_csv(index=False)  # Each takes several lines.
    np.testing.assert_array_equal(read("a,b\n", nodes).feat, vectors)
    table = read("a,b\n", '"id" "said"\n"a" "a \\"big one\\""\n"b" "x"\n').table
    assert table["said"].tolist() == ['a "big one"', "x"]


def test_a_long_quoted_cell_is_read(read):
    essay = "word, " * 50_000 + "\n# end"
    assert read("a,b\n", f'id,essay\na,"{essay}"\nb,short\n').table["essay"].tolist() == [essay, "short"]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("", r"nodes\.csv holds no nodes"),
        ("id,age,label\n", r"nodes\.csv holds no nodes below its header"),
        (NODES.replace("dog", "dog,wolf", 1), r"nodes\.csv, row 3: there are 5 cells, but the table has 4"),
        (NODES.replace("dog", '"dog', 1), r"nodes\.csv, row 3: a double quote is not closed"),
        (NODES.removesuffix("dog\n") + '"dog', r"nodes\.csv, row 6: a double quote is not closed"),
        (NODES.replace("42,", ""), r"nodes\.csv, row 3: a cell is missing"),
        (NODES.replace("42,", "").replace("cat", "0").replace("dog", "1"), r"nodes\.csv, row 3: a cell is missing"),
        (NODES.replace("007", "-,years,%,-\n007"), r"nodes\.csv, row 2: this row has 'years', '%' above numbers"),
        (NODES + "Total,185,1252.126,\n", r"nodes\.csv, row 7: this row is the total"),
        (NODES + "All,185,1252.126,\n", r"nodes\.csv, row 7: this row is the total"),
        (NODES.replace("dog", '"dog'), r"nodes\.csv, row 3: a double quote is not closed"),
    ],
)
def test_a_broken_table_is_refused(read, nodes, message):
    with pytest.raises(ValueError, match=message):
        read(nodes=nodes)


def test_limits(read, monkeypatch):
    monkeypatch.setattr(text_files, "MAX_ROW_CHARACTERS", 5000)
    with pytest.raises(ValueError, match="row of over 5,000"):
        read(nodes=NODES + "x" * 10_000)
    monkeypatch.setattr("sgc_dgl.tables.files.dialect.MAX_COLUMNS", 3)
    with pytest.raises(ValueError, match="has 4 columns, and the most is 3"):
        read()


def test_rows_keep_their_numbers_across_blocks(read, monkeypatch):
    monkeypatch.setattr(text_files, "BLOCK_CHARACTERS", 64)
    monkeypatch.setattr(text_files, "CHARACTERS_PER_COLUMN", 1)
    nodes = "id,x,remark\n" + "".join(f'n{i:03},{i},"a\nb"\n' if i % 7 == 3 else f"n{i:03},{i},c\n" for i in range(200))
    edges = "".join(f"n{i:03},n{i + 1:03}\n" + "# note\n\n" * (i % 50 == 9) for i in range(199))
    data = read(edges, nodes)
    assert data.feat[:, 0].tolist() == list(range(200))
    assert [nodes.splitlines()[row - 1][:4] for row in data.rows] == data.ids.tolist()
    np.testing.assert_array_equal(data.graph.toarray(), np.eye(200, k=1) + np.eye(200, k=-1))
    with pytest.raises(ValueError, match="row 208: 'n999'"):
        read(edges + "n000,n999\n", nodes)


def test_comments_may_be_longer_than_a_block(read, monkeypatch):
    monkeypatch.setattr(text_files, "BLOCK_CHARACTERS", 200)
    assert_is_sample(read("# licence\n" * 100 + EDGES))


CELLS = st.text("a1,;|\"é#%'\n", max_size=4).map(str.strip)


@given(st.lists(st.lists(CELLS, min_size=1, max_size=3).filter(any), min_size=1), st.sampled_from(list(SEPARATORS)))
def test_cells_and_line_numbers_are_those_of_the_csv_module(rows, separator):
    text, expected = io.StringIO(), {}
    writer = csv.writer(text, delimiter=SEPARATORS[separator], lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        expected[text.getvalue().count("\n") + 1] = row
        writer.writerow(row)
    found = {}
    for columns, numbers in Dialect("file", separator).cut(text.getvalue(), width=2):
        found |= {line: [cells[i].as_py() for cells in columns] for i, line in enumerate(numbers)}
    assert found == expected
