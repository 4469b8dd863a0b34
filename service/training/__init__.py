"""From a job's request to a model with its report.

    body --accept--> Submission --pipeline.train_on--> Model

Serving processes accept jobs, so only `pipeline` and the modules under it import scikit-learn.
"""

from pathlib import Path

from service.settings import Settings
from service.training.spec import JobRequest, JobSpec
from service.training.submission import Submission, accept
from svmcore.model import Model

__all__ = ["JobRequest", "JobSpec", "Submission", "accept", "train"]


def train(spec: JobSpec, folder: Path, settings: Settings) -> Model:
    """Run the job that `Submission.store` left in `folder`."""
    from service.training.pipeline import train_on

    return train_on(Submission.stored(spec, folder, settings), settings)
