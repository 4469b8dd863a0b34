import errno
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import svmcore
from service import storage
from service.errors import ServiceError
from service.registry import Promotion, Registry
from service.registry.index import Target
from service.settings import Settings
from svmcore import artifact
from svmcore.model import Model
from tests.harness import small_model


@pytest.fixture(scope="module")
def model():
    return small_model()


def adopt(registry, model, **options):
    with registry.staging() as draft:
        artifact.save(model, draft)
        return registry.adopt("m", draft, **options)


def files(home):
    return sorted(str(path.relative_to(home / "models")) for path in home.rglob("*.safetensors"))


def test_simultaneous_publications_get_their_own_numbers(home, model):
    with ThreadPoolExecutor(8) as pool:
        numbers = pool.map(lambda _: Registry(Settings(home=home)).publish("m", model), range(24))
    assert sorted(numbers) == list(range(1, 25))


def test_a_job_publishes_once_even_after_its_version_is_deleted(registry, home, model):
    assert [adopt(registry, model, job="a"), adopt(registry, model, job="a")] == [1, 1]
    registry.delete_version("m", 1)
    assert [adopt(registry, model, job="a"), adopt(registry, model, job="b")] == [1, 2]
    assert files(home) == ["m/2/model.safetensors"]


def test_every_change_is_seen_at_once_by_another_reader(registry, home, model):
    reader = Registry(Settings(home=home))
    for _ in range(3):
        registry.publish("m", model)
    for move in range(60):
        registry.set_alias("m", "production", Target(version=move % 3 + 1))
        if move % 2:
            assert reader.load("m").version == move % 3 + 1


def test_a_rollback_is_not_undone_by_work_accepted_before_it(registry, model):
    for _ in range(2):
        registry.publish("m", model, Promotion("production"))
    accepted = registry.index("m").revision
    registry.roll_back("m", "production")
    late = registry.publish("m", model, Promotion("production", revision=accepted))
    assert registry.load("m").version == 1
    assert "moved back" in registry.manifest("m", late)["reason"]

    accepted = registry.index("m").revision
    for _ in range(2):
        newest = registry.publish("m", model, Promotion("production", revision=accepted))
    assert registry.load("m").version == newest


def test_a_publication_that_fails_at_its_last_step_leaves_nothing(registry, home, model, monkeypatch):
    registry.publish("m", model)

    def full(path):
        raise OSError(errno.ENOSPC, "full")

    with monkeypatch.context() as patch:
        patch.setattr("service.registry.folders.replacing", full)
        with pytest.raises(OSError, match="full"):
            registry.publish("m", model)
    assert files(home) == ["m/1/model.safetensors"]
    assert registry.publish("m", model) == 2


def test_what_a_dead_process_staged_is_swept_but_not_what_a_living_one_did(home):
    with storage.staging(home) as living:
        dead = living.with_name("dead")
        dead.mkdir()
        dead.with_suffix(".claim").touch()
        with storage.staging(home):
            assert living.exists()
            assert not dead.exists()
    assert [path.name for path in (home / ".staging").iterdir()] == ["lock"]


def test_a_lost_index_does_not_cost_the_versions(registry, home, model):
    registry.publish("m", model)
    (home / "models/m/index.json").unlink()
    with pytest.raises(ServiceError, match=r"index\.json of 'm' is missing"):
        registry.publish("m", model)
    assert files(home) == ["m/1/model.safetensors"]


def test_a_thousand_models_are_served_within_the_memory_budget(registry, home):
    X = np.random.default_rng(0).normal(size=(200, 100))
    registry.publish("m", Model.of(svmcore.SVC().fit(X, np.arange(200) % 2)))
    for number in range(1000):
        (home / f"models/m{number}/1").mkdir(parents=True)
        for file in ("index.json", "1/model.safetensors"):
            (home / f"models/m{number}" / file).hardlink_to(home / "models/m" / file)
    registry = Registry(Settings(home=home, model_memory_mb=4))
    hot = registry.load("m")
    for number in range(1000):
        assert registry.load(f"m{number}").model.predict(X[:2]).tolist() == [0, 1]
        assert registry.load("m") is hot
    mapped = sum(each.size for each in psutil.Process().memory_maps() if each.path.startswith(str(home)))
    assert 2 * 2**20 < mapped < 4.2 * 2**20
