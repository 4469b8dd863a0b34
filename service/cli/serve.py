"""`svmserve serve` and `svmserve worker`."""

import gc
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from service.cli.options import home_option, settings_from


@click.command()
@click.option("--host", help="The address to listen on; any but loopback needs a key.  [default: 127.0.0.1]")
@click.option("--port", metavar="INTEGER", help="The port to listen on.  [default: 8000]")
@home_option
@click.option("--workers", type=int, help="Serving processes.  [default: one for each core]")
@click.option("--no-trainer", is_flag=True, help="Leave jobs to `svmserve worker` processes.")
@click.option("--read-only", is_flag=True, help="Only predict, and write nothing to the home.")
@click.option("--public-predict", is_flag=True, help="Let anyone predict, with no key.")
@click.option("--default-model", metavar="REF", help="The model of /invocations.  [default: the only one]")
@click.option("--root-path", metavar="PATH", help="The path under which a proxy publishes the service.")
@click.option("--create-key", is_flag=True, help="If no admin key is set, keep a random one in the home.")
@click.option("--demo", is_flag=True, help="Train the model `demo` if there is none, and print a request.")
def serve(create_key: bool, demo: bool, **options: Any) -> None:
    """Serve the home's models and run its jobs, until Ctrl-C or SIGTERM.

    \b
    Examples:
      svmserve serve --demo
      SVMSERVE_ADMIN_KEYS=... svmserve serve --host 0.0.0.0 --home /srv/svm
    """
    with _starting():
        from service.server import first_start, sagemaker
        from service.server.master import Server

    settings = sagemaker.hosted(settings_from(**options))
    if settings.read_only and (create_key or demo):
        raise click.UsageError("--read-only writes nothing, so it cannot go with --create-key or --demo.")
    if create_key:
        settings = first_start.with_key(settings)
    server = Server(settings)
    if demo:
        first_start.ensure_demo(settings)
    server.serve(lambda url: click.echo(first_start.greeting(settings, url, demo)))


@click.command()
@home_option
def worker(**options: Any) -> None:
    """Run the home's training jobs, one at a time, beside `svmserve serve --no-trainer`."""
    with _starting():
        from service.jobs.worker import work

    work(settings_from(**options))


@contextmanager
def _starting() -> Iterator[None]:
    """Around the heavy imports, which make no garbage: looking for it would cost a tenth of the start."""
    # A container's first process ignores SIGTERM unless it has a handler, and a first start is long.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
