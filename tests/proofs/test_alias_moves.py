"""Under load, alias moves fail no request, and reach every worker before they return."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from service.registry import Registry
from service.settings import Settings
from tests.harness import small_model

ROWS = [[2, 2], [1, 3]]
ALIAS = "/v1/models/moving/aliases/production"


def test_every_answer_is_right_for_the_version_that_it_names(server, full):
    registry = Registry(Settings(home=server.home))
    models = [small_model(seed=seed) for seed in range(5)]
    right = {registry.publish("moving", model): model.decision_function(ROWS).tolist() for model in models}
    assert len(set(map(tuple, right.values()))) == 5
    done = threading.Event()

    def ask(client):
        response = client.post("/v1/models/moving:decision_function", json={"instances": ROWS})
        answer = response.raise_for_status().json()
        assert answer["decision_values"] == right[answer["version"]]
        return answer["version"]

    def load():
        with server.client() as client:
            return Counter(ask(client) for _ in iter(done.is_set, True))

    choose, moves = random.Random(0), 100 if full else 20
    with ThreadPoolExecutor(4) as pool, ExitStack() as stack:
        stack.callback(done.set)
        loads = [pool.submit(load) for _ in range(4)]
        witnesses = [stack.enter_context(server.client()) for _ in range(4)]
        alias = {"version": None}
        for move in range(moves):
            version, canary = choose.sample(sorted(right.keys() - {alias["version"]}), 2)
            body = {
                "version": version,
                "canary": {"version": canary, "weight": 0.5} if move % 5 == 2 else None,
            }
            moved = (
                server.http.post(f"{ALIAS}:rollback") if move % 5 == 4 else server.http.put(ALIAS, json=body)
            )
            alias = moved.raise_for_status().json()
            allowed = {alias["version"], (alias["canary"] or alias)["version"]}
            assert {ask(witness) for witness in witnesses * (5 if full else 1)} <= allowed
    answers = sum((each.result() for each in loads), Counter())
    print(f"\n{moves} moves, beside {answers.total():,} requests; by version: {dict(answers)}")
    assert len(answers) > 2
