"""SageMaker starts the image with the one argument `serve`, so the folder that it mounts tells the rest."""

import os
import shutil
import tempfile
from pathlib import Path

from service.errors import ServiceError
from service.registry import Registry
from service.settings import Settings


def hosted(settings: Settings) -> Settings:
    """The settings that SageMaker expects, if its folder is there."""
    folder = settings.sagemaker_dir
    if folder is None or not folder.is_dir():
        return settings
    is_home = (folder / "models").is_dir()
    port = int(os.environ.get("SAGEMAKER_BIND_TO_PORT", 8080))
    expected = {
        "home": folder if is_home else Path(tempfile.mkdtemp()),
        "port": settings.port if "port" in settings.model_fields_set else port,
        "read_only": True,
        # SageMaker has checked its caller, and passes on no key.
        "public_predict": not (settings.predict_keys or settings.predict_keys_file),
    }
    settings = settings.model_copy(update=expected)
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
