"""Where a job's rows come from."""

from service.datasets import Dataset
from service.training.inline import Inline

Source = Dataset | Inline
