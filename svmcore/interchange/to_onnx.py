"""A Model -> an ONNX graph of standard operators in float64. ONNX's own SVM operators have only float32."""

from functools import partial, reduce
from itertools import pairwise

import numpy as np
import onnx
import orjson
from onnx import TensorProto, helper

from svmcore.arrays import as_dense
from svmcore.errors import InputError
from svmcore.features.encoding import MISSING_SLOT, UNSEEN_SLOT, Encoding
from svmcore.features.schema import Schema
from svmcore.features.text import quote_some
from svmcore.interchange.onnx_graph import Graph
from svmcore.machine import Machine
from svmcore.model import Model
from svmcore.multiclass import LEAST_PROBABILITY
from svmcore.pairs import pair_sides

_ML = "ai.onnx.ml"
_OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid(_ML, 3)]
_OUTPUTS = ("predict", "decision_function", "predict_proba")
_MOST_BYTES = 2**31 - 2**24  # of a protocol buffer, less room for the nodes
_MOST_SWEEPS = 200


def to_onnx(model: Model) -> bytes:
    """The input is `X`, or one for each column if any is a category. The outputs are named as the methods."""
    _refuse_what_it_cannot_hold(model)
    graph, machine = Graph(), model.machine
    values = _pairwise(graph, machine, _kernel_values(graph, machine, _features(graph, model)))
    if model.classes:
        _classify(graph, model, values)
    elif machine.task == "outlier":
        values = graph("Reshape", values, [-1])
        labels = graph("Where", graph("Greater", values, 0.0), 1, -1)
        graph.output("predict", labels, TensorProto.INT64, "rows")
        graph.output("decision_function", values, TensorProto.DOUBLE, "rows")
    else:
        if model.target:
            values = graph("Add", graph("Mul", values, model.target.spread), model.target.center)
        graph.output("predict", graph("Reshape", values, [-1]), TensorProto.DOUBLE, "rows")
    document = helper.make_model(
        graph.finished("svm"), opset_imports=_OPSETS, ir_version=8, producer_name="svmserve"
    )
    facts = {"classes": model.classes, "columns": model.schema and model.schema.names}
    properties = {name: orjson.dumps(fact).decode() for name, fact in facts.items() if fact}
    helper.set_model_props(document, properties)
    return bytes(document.SerializeToString())


def _refuse_what_it_cannot_hold(model: Model) -> None:
    machine, what = model.machine, None
    columns = model.schema.columns if model.schema else ()
    classes, dense_values = len(model.classes or ()), machine.n_support * machine.n_features
    size = 8 * ((0 if machine.kernel.is_given else dense_values) + classes * (machine.n_support + classes**2))
    if dates := [column.name for column in columns if column.type == "date"]:
        what = f"the dates of {quote_some(dates)}"
    elif model.schema and model.schema.coded and (taken := [c.name for c in columns if c.name in _OUTPUTS]):
        what = f"an input named {quote_some(taken)}, which is the name of an output"
    elif len(set(map(type, model.classes or ()))) > 1:
        what = f"labels of several types: {quote_some(model.classes or ())}"
    elif any(type(label) is int and abs(label) >= 2**63 for label in model.classes or ()):
        what = "labels beyond 64 bits"
    elif size > _MOST_BYTES:
        what = f"more than 2 GB, and this model's dense support vectors take {size / 2**30:.1f}"
    if what:
        raise InputError(f"ONNX cannot hold {what}")


def _features(graph: Graph, model: Model) -> str:
    features, schema = model.features, model.schema
    if schema and features and features.encoding:
        rows = _encoded(graph, schema, features.encoding)
    else:
        rows = graph.input("X", TensorProto.DOUBLE, "rows", model.n_inputs)
    if features and features.factor is not None:
        rest = (0, features.width - len(features.factor))
        if features.center is not None:
            rows = graph("Sub", rows, np.pad(features.center, rest))
        rows = graph("Mul", rows, np.pad(features.factor, rest, constant_values=1))
    return rows


def _encoded(graph: Graph, schema: Schema, encoding: Encoding) -> str:
    if schema.coded:
        inputs = [
            graph.input(c.name, TensorProto.DOUBLE if c.type == "number" else TensorProto.STRING, "rows", 1)
            for c in schema.columns
        ]
        numeric = [inputs[j] for j in encoding.numeric]
        numbers = graph("Concat", *numeric, axis=1) if numeric else None
    else:
        numbers = graph.input("X", TensorProto.DOUBLE, "rows", len(schema.columns))
    parts = []
    if numbers:
        missing = graph("IsNaN", numbers)
        required = [schema.columns[j].required for j in encoding.numeric]
        parts.append(graph("Where", missing, np.where(required, np.nan, encoding.fill), numbers))
        if len(encoding.flagged):
            parts.append(graph("Gather", graph.number(missing), encoding.flagged, axis=1))
    hot = []
    for j, slots in zip(encoding.categorical, encoding.slots.tolist(), strict=True):
        known = {"": slots[MISSING_SLOT]} | dict(zip(schema.columns[j].categories, slots, strict=False))
        table = {
            "keys_strings": list(known),
            "values_int64s": list(known.values()),
            "default_int64": slots[UNSEEN_SLOT],
        }
        hot.append(graph("LabelEncoder", inputs[j], domain=_ML, **table))
    if encoding.n_hot:
        is_set = [graph("Equal", slot, np.arange(encoding.n_hot)) for slot in hot]
        parts.append(graph.number(reduce(partial(graph, "Or"), is_set)))
    return graph("Concat", *parts, axis=1)


def _kernel_values(graph: Graph, machine: Machine, rows: str) -> str:
    name, gamma, coef0, degree = machine.kernel
    if machine.kernel.is_given:
        return graph("Gather", rows, machine.support, axis=1)
    vectors = as_dense(machine.vectors)
    if name == "rbf":
        if len(vectors):  # centred, or the norms below would cancel
            middle = vectors.mean(axis=0)
            rows, vectors = graph("Sub", rows, middle), vectors - middle
        norms = graph("Mul", graph("ReduceSumSquare", rows, axes=[1]), gamma)
        exponent = graph("Gemm", rows, 2 * gamma * vectors.T, -gamma * (vectors**2).sum(axis=1))
        return graph("Exp", graph("Sub", exponent, norms))
    products = graph("MatMul", rows, vectors.T)
    if name == "linear":
        return products
    argument = graph("Add", graph("Mul", products, gamma), coef0)
    return graph("Pow", argument, float(degree)) if name == "poly" else graph("Tanh", argument)


def _pairwise(graph: Graph, machine: Machine, K: str) -> str:
    """Each class's support vectors are summed for its k - 1 pairs, and a pair adds its two classes' sums."""
    coefficients = machine.coefficients
    if len(coefficients) == 1 or machine.counts is None:
        return graph("Add", graph("MatMul", K, coefficients.T), machine.bias)
    edges = np.cumsum([0, *machine.counts])
    by_class = [
        graph("MatMul", graph("Slice", K, [a], [b], [1]), coefficients[:, a:b].T) for a, b in pairwise(edges)
    ]
    sums = graph("Concat", *by_class, axis=1)
    one, other = np.triu_indices(len(by_class), 1)
    lines = len(coefficients)
    of_one = graph("Gather", sums, one * lines + other - 1, axis=1)
    of_other = graph("Gather", sums, other * lines + one, axis=1)
    return graph("Add", graph("Add", of_one, of_other), machine.bias)


def _classify(graph: Graph, model: Model, values: str) -> None:
    machine, labels = model.machine, np.array(model.classes)
    count = len(labels)
    probabilities = _probabilities(graph, machine, values, count) if machine.platt else None
    shape: list[int] = []
    if count == 2:
        scores = graph("Reshape", values, [-1])
        winners = graph("Cast", graph("GreaterOrEqual", scores, 0.0), to=TensorProto.INT64)
    else:
        first, second = np.eye(count)[pair_sides(count).T]

        def votes(comparison: str) -> str:
            wins = graph.number(graph(comparison, values, 0.0))
            return graph("Gemm", wins, first - second, second.sum(axis=0))

        # A value of zero counts for a pair's first class in the score, and for its second in the vote.
        sums = graph("MatMul", values, first - second)
        tie_breaks = graph("Div", graph("Div", sums, graph("Add", graph("Abs", sums), 1.0)), 3.0)
        scores = graph("Add", votes("GreaterOrEqual"), tie_breaks)
        ranks = scores if machine.rule == "top_score" else votes("Greater")
        winners = graph("ArgMax", ranks, axis=1, keepdims=0)
        shape = [count]
        if model.shape == "ovo":
            scores, shape = values, [len(first)]
    if machine.rule == "probable":
        winners = graph("ArgMax", probabilities, axis=1, keepdims=0)
    labels = labels.astype(object) if labels.dtype.kind == "U" else labels
    element = helper.np_dtype_to_tensor_dtype(labels.dtype)
    graph.output("predict", graph("Gather", labels, winners), element, "rows")
    graph.output("decision_function", scores, TensorProto.DOUBLE, "rows", *shape)
    if probabilities:
        graph.output("predict_proba", probabilities, TensorProto.DOUBLE, "rows", count)


def _probabilities(graph: Graph, machine: Machine, values: str, count: int) -> str:
    assert machine.platt
    slopes = -machine.platt.A if count == 2 else machine.platt.A
    odds = graph("Exp", graph("Add", graph("Mul", values, slopes), machine.platt.B))
    wins = graph("Div", 1.0, graph("Add", odds, 1.0))
    wins = graph("Clip", wins, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    both = graph("Concat", wins, graph("Sub", 1.0, wins), axis=1)
    if count == 2 and not machine.coupling_tol:
        return both
    # r[i, j] is i's chance against j; the diagonal reads the zero at the end.
    one, other = np.triu_indices(count, 1)
    pairs = len(one)
    places = np.full((count, count), 2 * pairs)
    places[one, other], places[other, one] = np.arange(pairs), pairs + np.arange(pairs)
    padded = graph("Pad", both, [0, 0, 0, 1])
    r, against = (graph("Gather", padded, each, axis=1) for each in (places, places.T))
    diagonal = graph("Mul", graph("ReduceSumSquare", against, axes=[2]), np.eye(count))
    Q = graph("Sub", diagonal, graph("Mul", r, against))
    start = graph("Expand", 1 / count, graph("Shape", graph("Gather", r, [0], axis=2)))
    sweep = _sweep(Q, count, max(machine.coupling_tol, 1e-9))
    return graph("Squeeze", graph("Loop", _MOST_SWEEPS, True, start, body=sweep), [2])


def _sweep(Q: str, count: int, tolerance: float) -> onnx.GraphProto:
    """One round of `multiclass.couple`, for the rows that have not yet settled. p is rows x classes x 1."""
    body = Graph("sweep.")
    body.input("sweep.number", TensorProto.INT64)
    body.input("sweep.going", TensorProto.BOOL)
    before = p = body.input("sweep.p", TensorProto.DOUBLE, "rows", count, 1)
    for t in range(count):
        Qp = body("MatMul", Q, p)
        excess = body("Sub", body("ReduceSum", body("Mul", p, Qp), [1]), Qp)
        if t == 0:
            unsettled = body("GreaterOrEqual", body("ReduceMax", body("Abs", excess), axes=[1]), tolerance)
        pivot = body("Slice", Q, [t, t], [t + 1, t + 1], [1, 2])
        step = body("Div", body("Gather", excess, [t], axis=1), pivot)
        p = body("Max", body("Add", p, body("Mul", step, np.eye(count)[:, [t]])), 0.0)
        p = body("Div", p, body("ReduceSum", p, [1]))
    going = body("Greater", body("ReduceSum", body.number(unsettled), keepdims=0), 0.0)
    body.output("sweep.go_on", going, TensorProto.BOOL)
    body.output("sweep.next", body("Where", unsettled, p, before), TensorProto.DOUBLE, "rows", count, 1)
    return body.finished("sweep")
