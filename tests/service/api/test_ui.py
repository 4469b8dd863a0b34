import numpy as np
import pytest
import sklearn.svm

from tests.harness import ROOT

LABELS = np.array(["blue", "orange", "green", "pink"])


def plot(count, classes=2, noise=0.45, **settings):
    random, codes = np.random.default_rng(0), np.arange(count) % classes
    X = (
        0.6 * np.column_stack([np.cos(2 * codes), np.sin(2 * codes)]) + random.normal(0, noise, (count, 2))
    ).clip(-1.5, 1.5)
    points = [
        {"x": x, "y": y, "label": label} for (x, y), label in zip(X.tolist(), LABELS[codes], strict=True)
    ]
    return X, LABELS[codes], {"points": points, **settings}


def grid_of(picture):
    axis = np.linspace(-1, 1, picture["grid"]["side"]) * picture["grid"]["extent"]
    return np.array([(x, y) for y in axis[::-1] for x in axis])


def test_every_file_is_served_under_a_strict_policy(client):
    folder = ROOT / "service" / "ui"
    for path in ["", *(path.relative_to(folder) for path in folder.rglob("*.*"))]:
        with client.get(f"/ui/{path}") as response:
            policy = response.headers["Content-Security-Policy"]
            assert (response.status_code, response.headers["Cache-Control"]) == (200, "no-cache")
            assert "default-src 'none'" in policy
            assert "unsafe" not in policy
    assert client.get("/ui").headers["Location"] == "/ui/"
    assert client.get("/ui/../settings.py").status_code == 404


@pytest.mark.parametrize(
    "settings", [{"kernel": "linear"}, {"kernel": "poly", "degree": 2}, {"kernel": "rbf", "gamma": 3}]
)
def test_the_picture_is_that_of_libsvm(client, settings):
    X, y, body = plot(80, C=5, **settings)
    picture = client.post("/v1/playground:fit", json=body).json
    peer = sklearn.svm.SVC(C=5, coef0=1, tol=1e-5, **{"gamma": 1} | settings).fit(X, y)
    np.testing.assert_allclose(
        picture["grid"]["leads"][1], peer.decision_function(grid_of(picture)), atol=0.02
    )
    margins = np.where(y == "orange", 1, -1) * peer.decision_function(X)
    kinds = np.select([margins < 0, margins < 0.999], ["misclassified", "inside_margin"], "on_margin")
    assert {one["point"]: one["kind"] for one in picture["support"]} == {i: kinds[i] for i in peer.support_}
    assert picture["certificate"]["hinge_loss"] == pytest.approx(np.maximum(0, 1 - margins).sum(), rel=2e-3)


def test_with_four_labels_each_spot_has_the_published_model_s_answer(client):
    _, _, body = plot(120, classes=4, kernel="linear")
    picture = client.post("/v1/playground:fit", json=body).json
    published = client.post("/v1/playground:publish", json=body)
    answers = client.post(published.location + ":predict", json={"instances": grid_of(picture).tolist()}).json
    leads = np.array(picture["grid"]["leads"])
    assert answers["predictions"] == LABELS[leads.argmax(axis=0)].tolist()
    assert set((leads > 0).sum(axis=0)) == {1}
    assert client.get(published.location).json["certificate"] == picture["certificate"]


def test_the_hardest_plot_stops_at_its_bound_and_is_not_published(client):
    _, _, body = plot(1000, noise=5, kernel="poly", degree=8, C=10_000)
    picture = client.post("/v1/playground:fit", json=body).json
    assert not picture["converged"]
    assert picture["certificate"]["iterations"] <= 120_000
    assert client.post("/v1/playground:publish", json=body).json["code"] == "not_converged"
    assert client.get("/v1/models").json == {"models": []}


def test_two_labels_on_one_spot(client):
    points = [{"x": 0, "y": 0, "label": label} for label in ("blue", "orange", "orange")]
    picture = client.post("/v1/playground:fit", json={"points": points}).json
    assert set(np.argmax(picture["grid"]["leads"], axis=0)) == {1}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"points": []}, "two different labels"),
        ({"points": plot(1001)[2]["points"]}, "at most 1000"),
        ({"points": [{"x": 9, "y": 0, "label": "blue"}]}, "points.0.x"),
        ({"degree": 50}, "degree"),
        ({"C": 0}, "C"),
    ],
)
def test_a_plot_past_its_limits_is_refused(client, change, cause):
    response = client.post("/v1/playground:fit", json=plot(10)[2] | change)
    assert response.status_code == 400
    assert cause in response.json["error"]
