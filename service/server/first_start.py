"""What makes an empty home usable at once: a key, a demo model and a request to try."""

import json
import os
import secrets
import shlex

from service import processes, storage, training
from service.errors import ServiceError
from service.registry import Registry
from service.settings import Settings
from svmcore.files import replacing

DEMO = "demo"
KEY_FILE = "admin.key"


def with_key(settings: Settings) -> Settings:
    """Settings that have an admin key: the one given, or else one that is made once and kept in the home."""
    if settings.admin_keys or settings.admin_keys_file:
        return settings
    path = settings.home / KEY_FILE
    settings.home.mkdir(parents=True, exist_ok=True)
    with storage.locked(settings.home / ".lock"):
        if not path.exists():
            with replacing(path) as file:
                os.fchmod(file.fileno(), 0o600)
                file.write(f"{secrets.token_hex(24)}\n".encode())
    return settings.model_copy(update={"admin_keys_file": path})


def ensure_demo(settings: Settings) -> None:
    """Train in another process, as the one that forks the serving workers must stay small."""
    if not Registry(settings).index(DEMO).live and processes.start(__name__, settings).wait():
        raise ServiceError(500, "internal_error", "The demo model could not be trained.")


def greeting(settings: Settings, url: str, demo: bool) -> str:
    if not demo:
        return f"svmserve is ready at {url}"
    example = Registry(settings).load(DEMO).model.input_schema()["example"]
    key = "$SVMSERVE_KEY" if settings.admin_keys or settings.predict_keys else ""
    if settings.admin_keys_file:
        key = f"$({settings.demo_key_reader} {shlex.quote(str(settings.admin_keys_file))})"
    header = f' -H "Authorization: Bearer {key}"' if key else ""
    request = f"curl{header} {url}/v1/models/{DEMO}:predict -d {shlex.quote(json.dumps(example))}"
    return f"svmserve is ready at {url}. Try:\n\n{request}\n"


def _train_demo(settings: Settings) -> None:
    """Fisher's irises, as scikit-learn ships them."""
    from sklearn.datasets import load_iris

    print("Training the demo model. The first start on a processor also compiles the solver.", flush=True)
    iris = load_iris()
    data = {"X": iris.data.tolist(), "y": iris.target_names[iris.target].tolist()}
    body = {"model": DEMO, "data": data, "params": {"probability": True}}
    submission = training.accept(json.dumps(body).encode(), settings)
    with storage.staging(settings.jobs_dir) as folder:
        submission.store(folder)
        Registry(settings).publish(DEMO, training.train(submission.spec, folder, settings))


if __name__ == "__main__":
    _train_demo(Settings())
