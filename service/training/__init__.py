"""From a job's request to a model with its report.

    body --accept--> Submission --pipeline.train_on--> Model

Accepting: `spec` and `inline` read the body; `like` and `plan` fill in what it leaves out; `checks` refuses.
Training: `loading` gives Examples; `recipe` fits them; `tuning`, `evaluation` and `gate` judge the fit.

Serving processes accept jobs, so only the steps from `recipe` on import scikit-learn.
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
