"""Two kinds of node, whose ids may collide."""

import pytest

from tests.tables.sample import edge_set

ROWS = "0,1\n1,1\n2,0\n3,0\n"
USERS = "user_id,age\n0,20.5\n1,31\n2,42\n3,53\n"
PRODUCTS = "product_id,price\n0,9.5\n1,19.5\n"
APART = {("0", "product:1"), ("1", "product:1"), ("2", "product:0"), ("3", "product:0")}


@pytest.mark.parametrize("header", ["user_id,product_id", "userId,productId", "source_user_id,target_product_id"])
@pytest.mark.parametrize("nodes", [USERS, USERS.replace("user_id", "id"), None])
def test_ids_that_collide_under_two_names_are_a_question(answers, header, nodes):
    answer = answers("may be two kinds of node", f"{header}\n{ROWS}", nodes, directed=True)
    assert set(edge_set(answer(0))) == APART
    assert set(edge_set(answer(1))) == {("0", "1"), ("1", "1"), ("2", "0"), ("3", "0")}


@pytest.mark.parametrize(
    "header", ["user_id,friend_id", "user_id_1,user_id_2", "follower_id,user_id", "src_id,dst_id", "a,b"]
)
def test_names_of_one_kind_are_no_question(read, header):
    assert len(read(f"{header}\n{ROWS}", USERS).ids) == 4


def test_two_kinds_that_one_table_numbers_apart_are_no_question(read):
    assert len(read("user_id,product_id\n0,2\n1,3\n", USERS.replace("user_id", "id")).ids) == 4


def test_neo4j_names_the_kinds_itself(read):
    users, products = USERS.replace("user_id", ":ID(User)"), PRODUCTS.replace("product_id", ":ID(Product)")
    data = read(f":START_ID(User),:END_ID(Product)\n{ROWS}", [products, users], directed=True)
    assert set(edge_set(data)) == APART
    assert data.table["price"].dropna().tolist() == [9.5, 19.5]


@pytest.mark.parametrize("header", ["user_id,product_id\n", "source,target\n", ""])
def test_each_kind_keeps_its_own_columns(read, answers, header):
    data = answers("may be two kinds of node", header + ROWS, [USERS, PRODUCTS])(0)
    table = data.table.set_axis([id.replace("target", "product") for id in data.ids])
    assert table["age"].dropna().to_dict() == {"0": 20.5, "1": 31, "2": 42, "3": 53}
    assert table["price"].dropna().to_dict() == {"product:0": 9.5, "product:1": 19.5}
    assert read(header + ROWS, [USERS, PRODUCTS], like=data.layout).table.equals(data.table)


def test_a_table_that_may_be_of_either_kind_is_not_guessed(read):
    users, products = USERS.replace("user_id", "id"), PRODUCTS.replace("product_id", "id")
    with pytest.raises(ValueError, match=r"2-nodes\.csv may describe the sources or the targets"):
        read(ROWS, [users, products], bipartite=True)
    assert read(ROWS, [users, "id,label\n2,a\n3,b\n"], bipartite=True).labels.tolist() == ["", "", "a", "b", "", ""]


def test_ratings_are_no_ids_where_the_table_lacks_the_products(answers):
    edges = "user,product,rating\n" + "".join(f"{row % 4},p{row},{row % 3 + 1}\n" for row in range(30))
    weighted = answers("column 'rating' may hold weights", edges, USERS, bipartite=True, directed=True)(0)
    assert edge_set(weighted)["1", "product:p5"] == 3
    assert len(answers("'p0' is not a node's id", edges, USERS, weight="rating")(0).ids) == 34


def test_a_later_file_with_another_kind_is_not_mixed_in(answers):
    answer = answers(
        "2-edges.csv: 'user_id' and 'product_id'", [f"user_id,friend_id\n{ROWS}", f"user_id,product_id\n{ROWS}"], USERS
    )
    with pytest.raises(ValueError, match="may join other kinds of node"):
        answer(0)


def test_konects_files_are_a_question(answers):
    assert len(answers("two kinds of node", "% bip unweighted\n1 1\n1 2\n", None)(0).ids) == 3


def test_a_source_may_not_pass_for_a_target(read):
    with pytest.raises(ValueError, match="row 1: only targets may start with 'target:'"):
        read("target:1,1\n2,3\n", None, bipartite=True, edges_header=0)
