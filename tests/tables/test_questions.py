"""A question carries its choices as data. Those that the other tests do not follow are followed here."""

import pickle

import pytest

from sgc_dgl.questions import Choice, Question
from tests.tables.sample import edge_set

PATH = {("0", "1"), ("1", "2")}


@pytest.mark.parametrize(
    ("question", "edges", "nodes", "choice", "pairs"),
    [
        ("adjacency matrix", "0 1 0\n1 2 0\n0 1 0\n", None, 0, PATH),
        ("adjacency list", "0 1 7 8 9\n1 2 6 5 4\n", None, 0, PATH),
        ("is negative", "0 1 -1\n1 2 1\n", None, 0, PATH),
        ("every weight is 0", "0 1 0\n1 2 0\n", None, 0, PATH),
        ("holds no edges below its header", "to,from\n", None, 0, {("to", "from")}),
        ("the split is 'odd'", "0 1\n1 2\n", "id,split\n0,odd\n1,even\n2,odd\n", 0, PATH),
        ("not true or false", "0 1\n1 2\n", "id,train_mask\n0,5\n1,1\n2,0\n", 0, PATH),
        ("the day or the month", "0 1\n1 2\n", "id,seen\n0,01/02/2024\n1,\n2,03/02/2024\n", 1, PATH),
        ("'3' is not a node's id", "0 1\n1 2\n2 3\n", "id,old\n0,1\n1,2\n2,3\n9,0\n", 0, {*PATH, ("2", "3")}),
    ],
    ids=range(9),
)
def test_a_choice_leads_to_the_graph(answers, question, edges, nodes, choice, pairs):
    options = {"id": "id"} if "node's id" in question else {"unweighted": True} if "adjacency" in question else {}
    assert set(edge_set(answers(question, edges, nodes, directed=True, **options)(choice))) == pairs


def test_a_question_survives_a_process_pool():
    question = pickle.loads(pickle.dumps(Question("Which?", Choice("if so", id="a"), Choice(weight=...))))
    assert str(question) == "Which? Pass `id='a'` if so, or `weight=`."
    assert [choice.keywords for choice in question.choices] == [{"id": "a"}, {"weight": ...}]
