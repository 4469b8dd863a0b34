"""Starting one of our modules as a process of its own, with this process's settings."""

import os
import subprocess
import sys

from service.settings import Settings


def start(module: str, settings: Settings) -> subprocess.Popen[bytes]:
    values = settings.model_dump(exclude_none=True, exclude={"admin_keys", "predict_keys"})
    if settings.database_url:
        values["database_url"] = settings.database_url.get_secret_value()
    environment = {name: value for name, value in os.environ.items() if not _is_key(name)}
    environment |= {f"SVMSERVE_{name.upper()}": str(value) for name, value in values.items()}
    # -P, so that a service.py in the user's folder cannot stand in for our package.
    return subprocess.Popen([sys.executable, "-P", "-m", module], env=environment, stdin=subprocess.DEVNULL)


def _is_key(name: str) -> bool:
    return name.upper() in ("SVMSERVE_ADMIN_KEYS", "SVMSERVE_PREDICT_KEYS")
