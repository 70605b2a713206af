import os
import sys

import numpy as np
import pytest

from tests.support.services import unavailable
from twentyfold.sandbox.search import models
from twentyfold.sandbox.search.bert import Bert
from twentyfold.sandbox.search.models import E5Small
from twentyfold.sandbox.search.onnx_graph import Graph

LONG = " ".join(f"Rule {number}: a late parcel is refunded." for number in range(90))


@pytest.fixture(scope="module")
def e5():
    try:
        models._files(E5Small.NAME, "TWENTYFOLD_E5_MODEL", "model.safetensors", "tokenizer.json")
    except (LookupError, ImportError) as error:
        unavailable(str(error))
    return E5Small()


@pytest.mark.parametrize(
    ("query", "article", "distance"),
    [
        ("phone", "Cell Phone", 0.0847215),
        ("nike running shoes", "Nike running shoes for men", 0.0958563),
        ("nike running shoes", "adidas shoes", 0.1547288),
        ("nike running shoes", "puma", 0.2496563),
    ],
)
def test_distances_are_those_that_typesenses_own_tests_expect(e5, query, article, distance):
    assert 1 - e5.article(article)[0] @ e5.query(query) == pytest.approx(distance, abs=2e-6)


def test_a_long_article_is_cut_as_typesense_cuts_it(e5):
    """The figures are from transformers on torch, given the first 512 ids with no closing one."""
    expected = [0.030768, -0.035769, -0.062154, -0.032897]
    assert e5.article(LONG)[0][:4] == pytest.approx(expected, abs=2e-6)


def test_another_model_is_refused(e5, monkeypatch):
    monkeypatch.setattr(Bert, "encode", lambda self, ids: np.ones((len(ids), 384)))
    with pytest.raises(LookupError, match="is not intfloat/e5-small"):
        E5Small()


def test_a_folder_without_the_model_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("TWENTYFOLD_E5_MODEL", str(tmp_path))
    with pytest.raises(LookupError, match=r"has no model\.safetensors"):
        E5Small()


def test_a_graph_needs_its_weights_no_longer_once_it_has_a_session():
    graph, matrix, bias = Graph(), np.eye(300, dtype=np.float32), np.ones(300, np.float32)
    session = graph.session(graph.add("Add", graph.add("MatMul", Graph.INPUT, matrix), bias))
    matrix[:], bias[:] = 0, 0
    (result,) = session.run(None, {Graph.INPUT: np.full((2, 300), 2, np.float32)})
    assert (result == 3).all()


def test_the_runtime_reports_to_nobody(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ImportError):
        Graph().session(Graph.INPUT)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
