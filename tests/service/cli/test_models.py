import json

import pytest
from click.testing import CliRunner

from service.cli import main
from tests.harness import small_model


@pytest.fixture
def svmserve(home):
    return lambda line: CliRunner().invoke(main, line, env={"SVMSERVE_HOME": str(home)})


def test_aliases_are_moved_listed_and_rolled_back(svmserve, registry):
    assert "no models" in svmserve("models").output
    for _ in range(3):
        registry.publish("m", small_model())
    svmserve("alias m production 1")
    assert "10% to version 3" in svmserve("alias m production 2 --canary 3 0.1").output
    assert svmserve("models").output.splitlines()[1].split() == ["m", "2", "1", "2", "3", "production=2"]
    svmserve("alias m production --rollback")
    assert json.loads(svmserve("models --json").output)["models"][0]["aliases"] == {"production": 1}
    svmserve("alias m production --delete")
    assert registry.load("m").version == 3


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("alias other production 1", 1, "no model named 'other'"),
        ("alias m production 7", 1, "Version 7"),
        ("alias m 5 1", 1, "cannot name an alias"),
        ("alias m production 1 --canary 2 50", 1, "weight"),
        ("alias m production 1 --rollback", 2, "one of"),
    ],
)
def test_a_refusal_is_a_message_and_an_exit_status(svmserve, registry, line, status, message):
    registry.publish("m", small_model())
    result = svmserve(line)
    assert result.exit_code == status
    assert message in result.stderr
