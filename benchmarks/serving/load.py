"""One request in each wire format, and wrk sending it again and again."""

import math
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import urllib3

from service.protocols import tensors

CONNECTIONS = 4
_LEAST_ANSWERS = 12

_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open([[{body}]], "rb"):read("*a")
function done(summary, latency)
  local errors = summary.errors
  print(summary.requests * 1e6 / summary.duration, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout)
end
"""


class Request(NamedTuple):
    path: str
    body: bytes
    headers: dict[str, str]


class Speed(NamedTuple):
    per_second: float
    p50_ms: float
    p99_ms: float


def instances(path: str, rows: np.ndarray) -> Request:
    return Request(path, orjson.dumps({"instances": rows.tolist()}), {"Content-Type": "application/json"})


def inference(rows: np.ndarray, binary: bool) -> Request:
    """Binary tensors are FP32, as Triton's users send them."""
    tensor, data = tensors.pack("input-0", rows.astype(np.float32) if binary else rows, binary)
    head = {"inputs": [tensor]} | ({"parameters": {"binary_data_output": True}} if binary else {})
    return Request("/v2/models/m/infer", *tensors.message(head, [data]))


def labels(port: int, request: Request) -> np.ndarray:
    """The answer, once the server gives one. It also waits out what an earlier load left in the queue."""
    url, deadline = f"http://127.0.0.1:{port}{request.path}", time.monotonic() + 60
    headers = request.headers | {"Connection": "close"}  # a peer may drop an idle one as it is used again
    send = partial(urllib3.request, "POST", url, body=request.body, headers=headers, timeout=120)
    while (response := send()).status != 200:
        if time.monotonic() > deadline:
            raise SystemExit(f"{url} answers {response.status}: {response.data[:200]!r}")
        time.sleep(0.2)
    if end := response.headers.get(tensors.HEAD_LENGTH):
        return np.frombuffer(response.data[int(end) :], np.int64)
    answer = response.json()
    return np.ravel(answer["outputs"][0]["data"] if "outputs" in answer else answer["predictions"])


def measure(port: int, request: Request, seconds: int) -> Speed:
    """A slow server gets longer than `seconds`, as wrk counts only whole answers."""
    began = time.monotonic()
    labels(port, request)
    seconds = max(seconds, math.ceil(_LEAST_ANSWERS * (time.monotonic() - began)))
    with tempfile.TemporaryDirectory() as folder:
        (body := Path(folder, "body")).write_bytes(request.body)
        (script := Path(folder, "post.lua")).write_text(_SCRIPT.format(body=body))
        headers = [f"--header={name}: {value}" for name, value in request.headers.items()]
        options = [
            "-t1",
            f"-c{CONNECTIONS}",
            f"-d{seconds}s",
            "--timeout=60s",
            f"--script={script}",
            *headers,
        ]
        output = subprocess.check_output(
            ["wrk", *options, f"http://127.0.0.1:{port}{request.path}"], text=True
        )
    *figures, errors = map(float, output.splitlines()[-1].split())
    if errors:
        raise SystemExit(f"{errors:.0f} requests to {request.path} failed:\n{output}")
    return Speed(*figures)
