"""The promise on precision, and the checks on a stored machine."""

import numpy as np
import pytest
from scipy import sparse

import svmcore
from svmcore.machine_parts import machine_from_parts, machine_to_parts
from tests.oracles import dense, gram, sample, values

CASES = {
    "plain": ("SVC", {}, {"gamma": 0.2}),
    "large C": ("SVC", {"noise": 0.6}, {"gamma": 0.3, "C": 100}),
    "narrow": ("SVC", {"features": 2}, {"gamma": 300}),
    "wide": ("SVC", {"features": 300}, {"gamma": 0.003, "C": 10}),
    "mostly zero": ("SVC", {"features": 80, "density": 0.1}, {"gamma": 0.05, "C": 30}),
    "polynomial": ("SVC", {}, {"kernel": "poly", "gamma": 0.5, "coef0": 1}),
    "sigmoid": ("SVC", {}, {"kernel": "sigmoid", "gamma": 0.05}),
    "regression": ("SVR", {}, {"gamma": 0.2, "C": 20}),
    "one class": ("OneClassSVM", {}, {"gamma": 0.05}),
}


@pytest.mark.parametrize("precision", ["auto", "float64"])
@pytest.mark.parametrize(("name", "shape", "params"), CASES.values(), ids=CASES)
def test_values_keep_the_promise_and_labels_are_float64s(name, shape, params, precision):
    X, y = sample(name, 2100, **shape)
    fitted = getattr(svmcore, name)(**params, precision=precision).fit(X[:1100], y[:1100])

    def exact(Z):
        terms = gram(Z, fitted.support_vectors_, **params) * fitted.dual_coef_
        return terms.sum(axis=1) + fitted.intercept_, 1 + abs(fitted.intercept_) + abs(terms).sum(axis=1)

    order = np.argsort(exact(X[1100:])[0])
    low, high = X[1100:][order[:30]], X[1100:][order[-30:]]
    for _ in range(24):  # rows so near the boundary that float32 cannot tell their side
        middle = (low + high) / 2
        below = exact(middle)[0][:, None] < 0
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    Z = np.vstack([X[1100:], low, high, X[:50] * 30, X[:5] * 1e15, X[:5] * 1e-30])
    found, (expected, size) = values(fitted, Z), exact(Z)
    allowed = 5e-4 * np.maximum(1, abs(expected)) if precision == "auto" else 1e-9 * size
    assert (abs(found - expected) <= allowed).all()
    clear = abs(expected) > 1e-13 * size
    assert name == "SVR" or (np.sign(found) == np.sign(expected))[clear].all()


@pytest.mark.parametrize("precision", ["auto", "float64"])
@pytest.mark.parametrize("classes", [3, 10, 18, 40])
def test_many_classes_keep_the_promise_and_vote_as_float64_does(classes, precision):
    rng = np.random.default_rng(classes)
    X, y = rng.normal(size=(1500, 4)), rng.integers(classes, size=1500)
    X += rng.normal(size=(classes, 4))[y]
    machine = svmcore.SVC(gamma=0.1, C=3, precision=precision).fit(X[:1200], y[:1200]).machine_
    first, second = np.triu_indices(classes, 1)

    def exact(Z):
        pairs = gram(Z, machine.vectors, gamma=0.1) @ dense(machine.pair_coefficients()).T + machine.bias
        votes = [np.bincount(line, minlength=classes) for line in np.where(pairs > 0, first, second)]
        return pairs, np.argmax(votes, axis=1)

    near, far = X[1200:1250], X[1250:1300]
    for _ in range(24):  # onto the boundary between two rows' classes
        same = (exact(middle := (near + far) / 2)[1] == exact(near)[1])[:, None]
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    Z = np.vstack([X[1200:], near, far])
    (pairs, labels), found = exact(Z), machine.pairwise(Z)
    allowed = 5e-4 * np.maximum(1, abs(pairs)) if precision == "auto" else 1e-9
    assert (abs(found - pairs) <= allowed).all()
    assert machine.predict(Z).tolist() == labels.tolist()
    assert [machine.predict(row[None]).item() for row in Z] == labels.tolist()
    assert (np.vstack([machine.pairwise(row[None]) for row in Z]) == found).all()


@pytest.mark.parametrize("rows", [200, 1200])
@pytest.mark.parametrize("name", ["SVC", "SVR", "OneClassSVM"])
def test_a_lone_row_is_answered_as_in_a_batch_however_it_is_laid_out(name, rows):
    X, y = sample(name, rows)
    model = svmcore.Model.of(getattr(svmcore, name)().fit(X, y))
    expected, locked = model.predict(X), X.copy()
    locked.setflags(write=False)
    for table in (X, locked, np.asfortranarray(X), X.astype(">f8"), X.repeat(2, axis=1)[:, ::2]):
        assert [model.predict(table[i : i + 1]).item() for i in range(20)] == expected[:20].tolist()
    with pytest.raises(ValueError, match="Row 0, column 2 is infinity"):
        model.predict(np.array([[0, 0, np.inf, 0, 0]]))


def test_float32_is_what_answers_a_usual_model():
    X, y = sample("SVC", 1500)
    fitted = svmcore.SVC().fit(X, y)
    assert fitted.certificate_["precision"] == "float32"
    assert fitted.machine_.expansion.rounds


def machines():
    wide, y = sample("SVC", 1100, 60, classes=3, density=0.1)
    yield svmcore.SVC(probability=True).fit(sparse.csr_array(wide), y).machine_, wide
    yield svmcore.SVC(kernel="linear").fit(wide[:90, :9], y[:90]).machine_, wide[:, :9]
    yield svmcore.SVR(kernel="precomputed").fit(K := gram(wide[:50], wide[:50]), y[:50]).machine_, K


def test_no_rows_get_no_answers():
    for machine, X in machines():
        assert machine.predict(X[:0]).shape == (0,)
        assert machine.pairwise(X[:0]).shape == (0, machine.bias.size)


def test_its_parts_explain_its_values():
    for machine, X in machines():
        expected = machine.similarities(X[:9]) @ dense(machine.pair_coefficients()).T + machine.bias
        np.testing.assert_allclose(machine.pairwise(X[:9]), expected, atol=1e-4)


def test_every_stored_array_is_checked_before_compiled_code_reads_it():
    for machine, _ in machines():
        header, arrays = machine_to_parts(machine)
        for name, array in arrays.items():
            spoilt = [np.append(array, array.dtype.type(1)), array.astype(np.uint8), array[None]]
            for value in [np.nan, np.inf] if array.dtype.kind == "f" else [-1, np.iinfo(array.dtype).max]:
                spoilt += [np.append(array.dtype.type(value), array[1:])]
            for each in spoilt:
                with pytest.raises(ValueError, match=r"its |counts"):
                    machine_from_parts(header, arrays | {name: each})
