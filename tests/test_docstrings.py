"""Each public name's docstring stands alone: it describes every argument, and has an example that runs."""

import doctest
import inspect
import re

import pytest

import sgc_dgl
from sgc_dgl import datasets, filters, pyg, tables
from sgc_dgl.learning.columns import ColumnEncoder

MODULES = sgc_dgl, filters, pyg
PUBLIC = [getattr(module, name) for module in MODULES for name in module.__all__]
PUBLIC = [each for each in PUBLIC if not inspect.ismodule(each)]
PUBLIC += [ColumnEncoder, datasets.load, datasets.load_text, tables.Question]
each_public_name = pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)


def undescribed(function, docstring):
    arguments = set(inspect.signature(function).parameters) - {"self"}
    return {name for name in arguments if not re.search(rf"^ +\**{name}: |`{name}`", docstring, re.MULTILINE)}


@each_public_name
def test_every_argument_is_described(public):
    if public is not sgc_dgl.Operator:  # Only `prepare` makes one.
        assert undescribed(public, public.__doc__) - {"encodings_", "is_fitted_"} == set()
    for name in "forward", "propagate", "head", "fit", "predict", "predict_proba", "transform", "score", "save", "load":
        if inspect.isroutine(method := getattr(public, name, None)):
            assert undescribed(method, method.__doc__) == set(), name


@each_public_name
def test_the_example_runs(public, request, tmp_path, monkeypatch):
    if public is sgc_dgl.Propagate:
        request.getfixturevalue("dgl")
    if public is datasets.load_text:
        monkeypatch.setenv("SGC_DGL_DATA", str(request.getfixturevalue("data_dir")))
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(public.__doc__, {}, public.__name__, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > 0 and failed == 0
