"""A long run of mixed requests gets no 5xx, and the workers' memory stays flat."""

import json
import re
import subprocess

from tests.harness import program, small_model

ROW = {"instances": [[0.5, 1.5]]}
MIX = [
    *[("m:predict", "application/json", json.dumps(ROW), 200)] * 10,
    ("m/versions/1:decision_function", "application/json", json.dumps({"instances": [[1, 2]] * 32}), 200),
    (
        "m/versions/1:predict",
        "application/json",
        json.dumps({"instances": [{"indices": [1], "values": [2]}]}),
        200,
    ),
    ("m:predict", "application/json", '{"instances": [[1, "x"]]}', 400),
    ("m:predict", "application/json", '{"instances": [[1, ', 400),
    ("absent-%d:predict", "application/json", json.dumps(ROW), 404),
] * 20 + [("m:predict", "text/csv", "1,2\n3,4\n", 200)]
SCRIPT = """
local mix, sent = {%s}, 0
function request()
  sent = sent + 1
  local each = mix[sent %% #mix + 1]
  local path = "/v1/models/" .. string.format(each[1], os.time() + sent)
  return wrk.format("POST", path, {["Content-Type"] = each[2]}, each[3])
end
"""


def test_memory_is_flat_and_no_request_fails(start, registry, tmp_path, full):
    for seed in range(2):
        registry.publish("m", small_model(seed=seed))
    server = start(no_trainer=True)
    workers = server.wait_for_workers()
    entries = ", ".join("{" + ", ".join(map(json.dumps, each[:3])) + "}" for each in MIX)
    (script := tmp_path / "mix.lua").write_text(SCRIPT % entries)
    command = [
        program("wrk"),
        "-t1",
        "-c8",
        f"-d{5 if full else 1}s",
        "--timeout=60s",
        "-s",
        script,
        server.url,
    ]
    goal, counts, memory = 1_000_000 if full else 3_000, [], []
    while len(counts) < 3 or (counts[-1] < goal and len(counts) < 1000):
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert "Socket errors" not in printed
        counts.append(server.metric("svmserve_requests_total", route="predict.predict"))
        memory.append(max(worker.memory_full_info().uss for worker in workers) / 2**20)
        server.log.write_text("")
    statuses = set(re.findall(r'status="(\d+)"', server.http.get("/metrics").text))
    settled = memory[max(1, len(memory) // 10)]
    print(
        f"\n{counts[-1]:,.0f} requests; a worker's own memory went from {settled:.1f} to {memory[-1]:.1f} MB"
    )
    assert counts[-1] >= goal
    assert statuses == {str(each[3]) for each in MIX}
    assert server.serving_workers() == workers
    assert memory[-1] < settled + 8
