"""SageMaker starts the image with the one argument `serve`, so the folder that it mounts tells the rest."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from service.errors import ServiceError
from service.registry import Registry
from service.settings import Settings


def hosted(settings: Settings) -> Settings:
    """The settings that SageMaker expects, if its folder is there. Those that were given stay as they are."""
    folder = settings.sagemaker_dir
    if folder is None or not folder.is_dir():
        return settings
    expected: dict[str, Any] = {
        "port": int(os.environ.get("SAGEMAKER_BIND_TO_PORT", 8080)),
        "read_only": True,
        # SageMaker has checked its caller, and passes on no key.
        "public_predict": not (settings.predict_keys or settings.predict_keys_file),
    }
    settings = settings.model_copy(
        update={k: v for k, v in expected.items() if k not in settings.model_fields_set}
    )
    is_home = (folder / "models").is_dir()
    settings = settings.model_copy(update={"home": folder if is_home else Path(tempfile.mkdtemp())})
    registry = Registry(settings)
    for artifact in () if is_home else sorted(folder.glob("*.safetensors")):
        with registry.staging() as draft:
            shutil.copyfile(artifact, draft)
            registry.adopt(artifact.stem, draft)
    names = registry.names()
    if not names:
        cure = "Put an artifact in it (`svmserve export --format artifact`), or a home's `models` folder."
        raise ServiceError(400, "invalid_settings", f"{folder} holds no model. {cure}")
    return settings.model_copy(
        update={"default_model": settings.default_model or (names[0] if len(names) == 1 else None)}
    )
