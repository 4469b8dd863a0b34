import re
import shlex

import kubernetes_validate
import pytest
import yaml

from service.cli import main
from service.settings import Settings
from tests.harness import ROOT

KUBERNETES = list(yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text()))
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


@pytest.mark.parametrize(
    "manifest", KUBERNETES, ids=lambda each: f"{each['kind']}-{each['metadata']['name']}"
)
def test_the_kubernetes_manifests_fit_their_schemas(manifest):
    kubernetes_validate.validate(manifest, "1.34", strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(manifest | {"spec": manifest["spec"] | {"typo": 1}}, "1.34", strict=True)


def test_every_container_runs_a_command_that_exists():
    pods = [each["spec"]["template"]["spec"] for each in KUBERNETES if each["kind"] == "Deployment"]
    lines = [pod["containers"][0]["args"] for pod in pods]
    lines += [shlex.split(service["command"]) for service in COMPOSE.values() if "build" in service]
    assert len(lines) == 6
    for name, *arguments in lines:
        main.get_command(None, name).make_context(name, arguments)


def test_every_variable_is_a_setting():
    text = "".join(
        (ROOT / name).read_text() for name in ("deploy/kubernetes.yaml", "docker-compose.yml", "Dockerfile")
    )
    assert {name.lower() for name in re.findall(r"SVMSERVE_(\w+)", text)} - set(Settings.model_fields) == {
        "cache_dir"
    }


def test_compose_publishes_ports_on_loopback_alone():
    ports = [port for service in COMPOSE.values() for port in service.get("ports", ())]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}
