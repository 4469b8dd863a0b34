import json

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.datasets import dump_svmlight_file, make_moons

from service.cli import main
from tests.harness import small_model


def table(seed, rows=600, header=True, labels=True):
    X, y = make_moons(rows, noise=0.3, random_state=seed)
    lines = [["a", "b", "colour", "side"]] if header else []
    lines += [
        [f"{a:.4f}", f"{100 * b:.2f}", "rg"[i % 2], ["left", "right"][y[i]]] for i, (a, b) in enumerate(X)
    ]
    return "\n".join(",".join(line if labels else line[:3]) for line in lines)


@pytest.fixture
def run(home, tmp_path):
    def run(command, text, *arguments):
        (tmp_path / "rows").write_text(text)
        return CliRunner().invoke(
            main, [*command.split(), str(tmp_path / "rows"), *arguments, "--home", str(home)]
        )

    return run


def test_a_job_compacts_its_parent_on_the_parent_s_own_data(server):
    training, test = (server.http.post("/v1/datasets", content=table(seed)).json()["id"] for seed in (0, 1))
    parent = server.train({"model": "shrunk", "dataset": training, "test_dataset": test, "target": "side"})
    job = server.train({"model": "shrunk", "compact": {"agreement": 0.98}})
    found = job["report"]["compaction"]
    assert (job["version"], job["candidate"], found["parent_version"], found["rows"]) == (2, True, 1, 600)
    assert found["prototypes"] * 10 < parent["report"]["support_vectors"]
    assert found["score"]["before"] == pytest.approx(parent["report"]["score"])
    before, after = (
        server.http.post(
            f"/v1/models/{ref}:predict", content=table(1), headers={"Content-Type": "text/csv"}
        ).json()
        for ref in ("shrunk", "shrunk/versions/2")
    )
    assert before["version"] == 1
    assert np.mean(np.equal(before["predictions"], after["predictions"])) == pytest.approx(found["agreement"])
    (explained,) = server.predict("shrunk/versions/2", [[0, 0, "r"]], "explain")["explanations"]
    assert explained["for"][0]["row"] is None
    assert server.http.put("/v1/models/shrunk/aliases/production", json={"version": 2}).status_code == 200

    rows = [{"a": a, "b": 100 * b, "colour": "r"} for a, b in make_moons(100, noise=0.3)[0].tolist()]
    inline = server.train({"model": "shrunk", "compact": {"version": 1, "size": 5}, "data": {"X": rows}})
    assert (inline["report"]["compaction"]["prototypes"], inline["report"]["compaction"]["score"]) == (
        5,
        None,
    )


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("labels", [True, False])
def test_the_command_reads_files_with_or_without_labels(run, registry, header, labels):
    assert run("train --model m --target 3 --no-evaluate", table(0, header=header)).exit_code == 0
    result = run("compact m", table(1, header=header, labels=labels), "--size", "12")
    assert result.exit_code == 0, result.output
    assert "svmserve alias m production 2" in result.output
    assert ("accuracy" in result.output) == labels
    assert (registry.load("m").version, registry.load("m/versions/2").model.machine.n_support) == (1, 12)


def test_the_command_on_a_running_service(server, tmp_path):
    (tmp_path / "rows").write_text(table(0))
    for command in ("train --model remote-small --target side", "compact remote-small --size 9"):
        result = CliRunner().invoke(main, [*command.split(), str(tmp_path / "rows"), "--url", server.url])
        assert result.exit_code == 0, result.output
    assert server.http.get("/v1/models/remote-small/versions/2").json()["support_vectors"] == 9


def test_the_command_on_svmlight_files(run, tmp_path):
    X, y = make_moons(900, noise=0.3, random_state=0)
    for name, part in (("train", slice(600)), ("test", slice(600, None))):
        dump_svmlight_file(X[part], 2 * y[part] - 1, str(tmp_path / name), zero_based=False)
    text, test = (tmp_path / "train").read_text(), str(tmp_path / "test")
    parent = json.loads(run("train --model m --json", text, "--test", test).stdout)
    found = json.loads(run("compact m/versions/1 --json", text, "--test", test).stdout)["report"][
        "compaction"
    ]
    assert found["agreement"] >= 0.995
    assert found["score"]["before"] == pytest.approx(parent["report"]["score"])


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"model": "absent"}, 404, "no model named"),
        ({"compact": {"version": 7}}, 404, "Version 7"),
        ({"compact": {"size": 5000}}, 400, "from 1 to"),
        ({"compact": {"agreement": 0.9, "size": 2}}, 400, "not both"),
        ({"alias": "production"}, 400, "stays a candidate"),
        ({"params": {"C": 2}}, 400, "params"),
        ({"data": None}, 400, "give the rows"),
        ({"data": {"X": [[1, 2, 3]] * 20}}, 400, "(rows, 2)"),
    ],
)
def test_a_job_that_cannot_work_is_refused_at_once(registry, client, change, status, cause):
    registry.publish("m", small_model())
    response = client.post(
        "/v1/jobs", json={"model": "m", "compact": True, "data": {"X": [[1, 2]] * 20}} | change
    )
    assert response.status_code == status
    assert cause in response.json["error"]
