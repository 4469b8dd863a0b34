import itertools
from contextlib import ExitStack, closing

import pytest

from service.api.app import App
from service.registry import Registry
from service.settings import Settings
from tests.harness import Process, Server


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the proofs at their full length")


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def registry(home):
    return Registry(Settings(home=home))


@pytest.fixture
def open_client(home):
    """Makes in-process clients of `home`, with any settings. Their jobs stay queued."""
    with ExitStack() as opened:

        def open_client(**settings):
            app = App(Settings(home=home, access_log=False, **settings))
            opened.callback(app.service.jobs.close)
            return app.test_client()

        yield open_client


@pytest.fixture
def client(open_client):
    return open_client()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One keyless gunicorn with two workers and a trainer, for all tests: give each model its own name."""
    folder = tmp_path_factory.mktemp("server")
    with closing(Server(folder / "home", folder / "log")) as server:
        yield server


@pytest.fixture
def start(home, tmp_path):
    """Starts `serve` or `worker` on `home` for this test alone. Keywords are settings."""
    logs = (tmp_path / f"process-{number}.log" for number in itertools.count())
    with ExitStack() as started:

        def start(command="serve", *arguments, home=home, **settings):
            if command == "serve":
                return started.enter_context(closing(Server(home, next(logs), *arguments, **settings)))
            return started.enter_context(closing(Process(home, next(logs), command, *arguments, **settings)))

        yield start
