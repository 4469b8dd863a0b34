"""A job with its data, checked as far as that is quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from service.datasets import Dataset, Datasets
from service.settings import Settings
from service.training import compaction
from service.training.checks import check_job
from service.training.examples import Notes
from service.training.inline import BODY, Inline, read_request
from service.training.like import inherit
from service.training.loading import read_test_set, read_training_set
from service.training.plan import resolve
from service.training.sources import Source
from service.training.spec import JobSpec
from svmcore.errors import InputError

_TRAINING, _TEST = "training", "test"
_QUICK_CELLS = 500_000
"""A data set up to this size is read when its job is accepted, so that any fault in it is a refusal."""


@dataclass(frozen=True)
class Submission:
    spec: JobSpec
    source: Source
    test_dataset: Dataset | None = None

    @classmethod
    def of(cls, spec: JobSpec, source: Source, test_dataset: Dataset | None, settings: Settings) -> Self:
        if spec.compact:
            return cls(compaction.resolve(spec, settings), source, test_dataset)
        spec = resolve(inherit(spec, source.info, settings), source.info)
        check_job(spec, source.info, test_dataset is not None, settings)
        return cls(spec, source, test_dataset)

    @classmethod
    def stored(cls, spec: JobSpec, folder: Path, settings: Settings) -> Self:
        body = folder / _TRAINING / BODY
        inline = read_request(body.read_bytes(), settings)[1] if body.exists() else None
        test_dataset = Dataset.in_folder(folder / _TEST) if spec.test_dataset else None
        return cls(spec, inline or Dataset.in_folder(folder / _TRAINING), test_dataset)

    @property
    def test_source(self) -> Source | None:
        """An .npz file may bring test rows of its own."""
        brings_its_own = self.spec.evaluate and self.source.info.test_rows
        return self.test_dataset or (self.source if brings_its_own else None)

    def store(self, folder: Path) -> None:
        self.source.keep_in(folder / _TRAINING)
        if self.test_dataset:
            self.test_dataset.keep_in(folder / _TEST)


def accept(body: bytes, settings: Settings) -> Submission:
    """The job that the body of POST /v1/jobs describes."""
    spec, inline = read_request(body, settings)
    if spec.compact and not (inline or spec.dataset):
        spec = compaction.with_parents_data(spec, settings)
    if (inline is None) == (spec.dataset is None):
        raise InputError('give the rows as either "data": {"X": [...], "y": [...]} or "dataset": ID')
    datasets = Datasets(settings)
    source = inline or datasets.get(spec.dataset or "")
    test_dataset = None if spec.test_dataset is None else datasets.get(spec.test_dataset)
    submission = Submission.of(spec, source, test_dataset, settings)
    if _is_quick(source) and spec.compact:
        compaction.check_rows(submission.spec, source, settings)
    elif _is_quick(source):
        inputs, examples = read_training_set(submission.spec, source, Notes())
        if test_dataset and _is_quick(test_dataset):
            read_test_set(submission.spec, test_dataset, inputs, examples.labels, Notes())
    return submission


def _is_quick(source: Source) -> bool:
    info = source.info
    cells = info.nonzeros or info.rows * (info.features or len(info.columns))
    return isinstance(source, Inline) or cells <= _QUICK_CELLS
