"""python -m benchmarks.serving: requests a second, p50 and p99, and each cell against its targets."""

import signal
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from itertools import product

import click
import numpy as np

import svmcore
from benchmarks.serving import load, servers
from benchmarks.serving.load import Request, Speed
from benchmarks.timing import figure, print_header, print_row
from benchmarks.workloads import WORKLOADS
from svmcore.model import Model

JSON, V2_JSON, V2_BINARY = "svmserve, JSON", "svmserve, V2 JSON", "svmserve, V2 binary"
EMPTY, ONNX, INTELEX, MLSERVER = "empty Flask route", "Flask + ONNX Runtime", "Flask + intelex", "MLServer"
TIMES_THE_PEERS, SHARE_OF_EMPTY, TIMES_MLSERVER = 2, 0.7, 5

Cells = dict[tuple[str, int], dict[str, Speed]]
Formats = dict[str, Callable[[np.ndarray], Request]]


@click.command()
@click.option("--seconds", default=3, show_default=True, help="Of load in each cell.")
@click.option("--workload", "workloads", multiple=True, default=("a9a", "letter"), show_default=True)
@click.option("--rows", "counts", multiple=True, default=(1, 32, 1000), show_default=True)
@click.option("--peers/--no-peers", default=True, help="Without them, only svmserve is measured.")
def main(seconds: int, workloads: tuple[str, ...], counts: tuple[int, ...], peers: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too stops the servers
    cells: Cells = {cell: {} for cell in product(workloads, counts)}
    for workload in workloads:
        run(workload, counts, seconds, peers, cells)
    print_header(["requests/s (p50, p99 in ms)", *(f"{workload}, {rows}" for workload, rows in cells)])
    for name in next(iter(cells.values())):
        print_row([name, *("{} ({}, {})".format(*map(figure, cell[name])) for cell in cells.values())])
    if peers:
        print_verdicts(cells)


def run(workload: str, counts: tuple[int, ...], seconds: int, peers: bool, cells: Cells) -> None:
    data, params = WORKLOADS[workload].load(), WORKLOADS[workload].params
    model = Model.of(svmcore.SVC(**params).fit(data.X_train, data.y_train.astype(np.int64)))
    plain, v2_json = partial(load.instances, "/predict"), partial(load.inference, binary=False)
    ours: Formats = {
        JSON: partial(load.instances, "/v1/models/m:predict"),
        V2_JSON: v2_json,
        V2_BINARY: partial(load.inference, binary=True),
    }
    contenders: list[tuple[AbstractContextManager[int], Formats]] = [(servers.ours(model), ours)]
    if peers:
        models = servers.peer_models(workload, data, params)
        contenders += [
            (servers.flask_peer("empty", models), {EMPTY: plain}),
            (servers.flask_peer("onnx_runtime", models), {ONNX: plain}),
            (servers.flask_peer("intelex", models), {INTELEX: plain}),
            (servers.mlserver(models), {MLSERVER: v2_json}),
        ]
    for server, formats in contenders:
        with server as port:
            check = next(iter(formats.values()))(data.X_test[:32])
            load.labels(port, check)
            load.measure(port, check, 2)  # until every worker has loaded its model
            for count in counts:
                rows = data.X_test[:count]
                requests = {name: request_for(rows) for name, request_for in formats.items()}
                for name, request in requests.items():
                    labels = load.labels(port, request)
                    if name != EMPTY and np.mean(labels == model.predict(rows)) < 0.96:
                        raise SystemExit(f"{name} does not give the same labels on {workload}.")
                cells[workload, count] |= (speeds := measure_in_turn(port, requests, seconds))
                click.echo(f"{workload}, {count} rows: {speeds}", err=True)


def measure_in_turn(port: int, requests: dict[str, Request], seconds: int) -> dict[str, Speed]:
    """One server's formats differ by less than a machine drifts, so they take turns; the median counts."""
    rounds = seconds if len(requests) > 1 else 1
    runs = [
        {name: load.measure(port, each, seconds // rounds) for name, each in requests.items()}
        for _ in range(rounds)
    ]
    return {name: sorted(run[name] for run in runs)[rounds // 2] for name in requests}


def print_verdicts(cells: Cells) -> None:
    rates = [{name: speed.per_second for name, speed in cell.items()} for cell in cells.values()]

    def best_peer(rate: dict[str, float]) -> float:
        return max(rate[ONNX], rate[INTELEX], rate[MLSERVER])

    def first_target(rate: dict[str, float]) -> float:
        return min(TIMES_THE_PEERS * best_peer(rate), SHARE_OF_EMPTY * rate[EMPTY])

    def row(title: str, ratio: Callable[[dict[str, float]], float], least: float | None = None) -> None:
        ratios = list(map(ratio, rates))
        print_row(
            [f"**{title}**", *(f"{figure(r)}x{' MISSED' if least and r < least else ''}" for r in ratios)]
        )

    row("JSON / fastest peer", lambda rate: rate[JSON] / best_peer(rate))
    row("JSON / empty route", lambda rate: rate[JSON] / rate[EMPTY])
    row("JSON / target (2x the peers, or 70% of empty)", lambda rate: rate[JSON] / first_target(rate), 1)
    row("V2 JSON / MLServer (target 5x)", lambda rate: rate[V2_JSON] / rate[MLSERVER], TIMES_MLSERVER)
    row("V2 binary / V2 JSON (target 1x)", lambda rate: rate[V2_BINARY] / rate[V2_JSON], 1)
    row("V2 binary / JSON (target 1x)", lambda rate: rate[V2_BINARY] / rate[JSON], 1)


if __name__ == "__main__":
    main()
