"""Seeded fuzzing of the request parsers and the artifact reader: no crash, no hang, no 5xx and no NaN.

The seeds are the newest release's home, and the requests that it answered.
"""

import faulthandler
import hashlib
import json
import random
import shutil
import socket
from collections import Counter

import pytest

from svmcore import tensorfile
from tests.harness import quick_job
from tests.homes import make
from tests.homes.test_homes import RELEASES
from tests.proofs.mutation import mutate_array, mutate_bytes, mutate_json

OUTPUTS = ("predictions", "decision_values", "probabilities")
CSV = {"Content-Type": "text/csv"}


@pytest.fixture
def scoring(home):
    """Requests that work, as (path, body)."""
    shutil.copytree(RELEASES[-1] / "home", home)
    recorded = json.loads((RELEASES[-1] / "answers.json").read_bytes())
    return [(each["path"], each["body"]) for each in recorded if each["body"]]


@pytest.fixture
def send(scoring, open_client):
    client = open_client(max_queued_jobs=10**6)
    statuses = Counter()

    def send(method, path, body=None, headers=None):
        faulthandler.dump_traceback_later(300, exit=True)
        with client.open(path, method=method, data=body, headers=headers) as response:
            statuses[response.status_code] += 1
            assert response.status_code < 500, (path, body and body[:2000])
            if response.status_code >= 400:
                assert response.json.keys() == {"error", "code"}
            elif response.is_json:  # NaN would have been written as null
                assert "null" not in json.dumps([response.json.get(name, 0) for name in OUTPUTS]), (
                    path,
                    body,
                )
            return response

    yield send
    faulthandler.cancel_dump_traceback_later()
    print(f"\n{statuses.total():,} requests: {dict(sorted(statuses.items()))}")
    assert min(statuses[200], statuses[400]) > statuses.total() / 50


def damaged(body, seed):
    if isinstance(body, bytes):
        return mutate_bytes(body, seed)
    for _ in range(seed.choice([1, 1, 2])):
        body = mutate_json(body, seed)
    text = json.dumps(body).encode()
    return mutate_bytes(text, seed) if seed.random() < 0.15 else text


def test_damaged_requests(send, scoring, full):
    dataset = send("GET", "/v1/datasets").json["datasets"][0]["id"]
    tune = {"C": [1, 10], "gamma": [0.1], "cv": 2, "metric": "accuracy"}
    jobs = [
        quick_job("m", params={"C": 1, "class_weight": {"no": 2}}, alias="a", gate={"min_score": 0.5}),
        {"model": "m", "data": {"X": make.SPARSE[:4], "y": [0, 1, 0, 1], "sample_weight": [1, 1, 2, 1]}},
        {"model": "m", "data": {"X": make.RECORDS * 2, "y": [0.5, 1, 2, 3]}, "estimator": "SVR"},
        {"model": "m", "dataset": dataset, "target": "kind", "types": {"size": "category"}, "tune": tune},
        {"model": "m", "dataset": dataset, "test_dataset": dataset, "like": "table", "ignore": ["day"]},
    ]
    alias = "/v1/models/released/aliases/trial"
    seeds = [("POST", path, body, None) for path, body in scoring]
    seeds += [("POST", "/v1/jobs", body, None) for body in jobs] * 2
    seeds += [
        ("PUT", alias, {"version": 2, "canary": {"version": 3, "weight": 0.5}, "force": False}, None),
        ("POST", f"{alias}:rollback", {"expected_version": 2}, None),
        ("POST", "/v1/models/table:predict", make.TABLE[:200].rpartition("\n")[0].encode(), CSV),
        ("POST", "/v1/models/binary:predict", b"1,2,3\n4,5,6\n", CSV),
        ("POST", "/v1/datasets", make.TABLE[:300].rpartition("\n")[0].encode(), None),
        ("POST", "/v1/datasets", b"+1 1:0.5 7:2\n-1 3:1 # note\n", None),
    ]
    tensor = {"name": "x", "datatype": "FP32", "shape": [2, 3], "data": [1, 2, 3, 4, 5, 6]}
    packed = tensor | {"data": None, "parameters": {"binary_data_size": 24}}
    head = json.dumps({"inputs": [packed], "parameters": {"binary_data_output": True}}).encode()
    columns = [
        {"name": name, "datatype": "FP64" if name == "size" else "BYTES", "shape": [1], "data": [value]}
        for name, value in make.RECORDS[0].items()
    ]
    points = [{"x": 0.5, "y": 0.5, "label": "blue"}, {"x": -0.5, "y": 0, "label": "pink"}]
    split = {"columns": list(make.RECORDS[0]), "data": [list(make.RECORDS[0].values())]}
    seeds += [
        ("POST", "/v2/models/binary/infer", {"inputs": [tensor], "outputs": [{"name": "predict"}]}, None),
        ("POST", "/v2/models/binary/infer", head + bytes(24), {"Inference-Header-Content-Length": len(head)}),
        ("POST", "/v2/models/table/infer", {"inputs": columns, "parameters": {"content_type": "pd"}}, None),
        ("POST", "/v1/models/table/invocations", {"dataframe_split": split}, None),
        ("POST", "/v1/models/table/invocations", {"dataframe_records": make.RECORDS}, None),
        ("POST", "/v1/models/table:explain", {"instances": make.RECORDS, "top": 2}, None),
        ("POST", "/v1/jobs", {"model": "linear", "compact": {"size": 5}, "data": {"X": make.ROWS}}, None),
        ("POST", "/v1/playground:fit", {"points": points, "kernel": "poly", "degree": 2, "C": 1}, None),
    ] * 2
    for number in range(30_000 if full else 1_000):
        seed = random.Random(number)
        method, path, body, headers = seed.choice(seeds)
        send(method, path, damaged(body, seed), headers)


def damaged_artifact(path, scratch, seed):
    """Damage that the checksum does not show, as a faulty or hostile writer would do."""
    header, arrays = tensorfile.read(path)
    if seed.random() < 0.5:
        name = seed.choice(list(arrays))
        arrays[name] = mutate_array(arrays[name], seed)
    tensorfile.write(scratch, header, arrays)
    content = scratch.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    entries = json.loads(content[8:end])
    if content == path.read_bytes():
        if seed.random() < 0.2:
            entries = mutate_json(entries, seed)
        else:
            entries["__metadata__"]["model"] = json.dumps(mutate_json(header, seed))
    text = json.dumps(entries).encode()
    text += b" " * (-(8 + len(text)) % tensorfile.ALIGNMENT)
    content = len(text).to_bytes(8, "little") + text + content[end:-32]
    return content + hashlib.sha256(content).digest()


def test_damaged_artifacts(send, scoring, home, tmp_path, full):
    bodies = {path.split("/")[3].partition(":")[0]: json.dumps(body) for path, body in scoring}
    files = sorted(home.glob("models/*/*/model.safetensors"))
    for number in range(10_000 if full else 300):
        seed = random.Random(number)
        path = seed.choice(files)
        model = f"/v1/models/fuzzed-{number}"
        if (
            send("POST", f"{model}/versions", damaged_artifact(path, tmp_path / "file", seed)).status_code
            == 201
        ):
            for method in ("predict", "decision_function", "predict_proba", "explain"):
                send("POST", f"{model}:{method}", bodies[path.parents[1].name])
            for page in ("", "/schema", "/drift"):
                send("GET", model + page)
            shutil.rmtree(home / f"models/fuzzed-{number}")


def test_damaged_http(server, full):
    server.train(quick_job("fuzzed"))
    head = b"POST /v1/models/fuzzed:predict?a=b HTTP/1.1\r\nHost: localhost\r\nX-Request-Id: 1\r\n"
    form = b'--b\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\nabc\r\n--b--\r\n'
    seeds = [
        head + b'Content-Length: 24\r\nExpect: 100-continue\r\n\r\n{"instances": [[0, 0]] }',
        head + b'Transfer-Encoding: chunked\r\n\r\n18\r\n{"instances": [[0, 0]] }\r\n0\r\n\r\n',
        head.replace(b":predict?a=b", b"/versions?alias=a")
        + b"Content-Type: multipart/form-data; boundary=b\r\nTransfer-Encoding: chunked\r\n\r\n"
        + b"%x\r\n%s\r\n0\r\n\r\n" % (len(form), form),
        b"GET /v1/jobs?limit=1&offset=0 HTTP/1.1\r\nHost: localhost:80\r\nOrigin: http://localhost:80\r\n\r\n",
    ]
    workers, failures = server.wait_for_workers(), len(server.events("connection failed"))
    statuses = Counter()
    for number in range(20_000 if full else 500):
        seed = random.Random(number)
        request = mutate_bytes(seed.choice(seeds), seed)
        with server.connect() as connection, connection.makefile("rb") as answers:
            connection.sendall(request)
            connection.shutdown(socket.SHUT_WR)
            found = [line[9:10] for line in answers if line.startswith(b"HTTP/1.")]
        assert b"5" not in found, request
        statuses.update(found)
    print(f"\nAnswers by the first digit of their status: {dict(statuses)}")
    assert min(statuses[b"2"], statuses[b"4"]) > statuses.total() / 50
    assert (server.serving_workers(), len(server.events("connection failed"))) == (workers, failures)
