"""How a job turns rows into a model. It is followed for the published model, and for each that is scored."""

from dataclasses import dataclass
from typing import Any

import svmcore
from service.errors import ServiceError
from service.training.classes import class_weights
from service.training.examples import Examples
from service.training.folds import Split
from service.training.spec import JobSpec
from svmcore.features.schema import Schema
from svmcore.features.target import Target
from svmcore.features.transform import Features
from svmcore.model import Model


@dataclass(frozen=True)
class Recipe:
    spec: JobSpec
    schema: Schema | None
    cache_mb: float

    def fit(self, examples: Examples, tuned: dict[str, Any]) -> Model:
        features, target = self.fit_steps(examples)
        estimator = self.estimator(examples, **tuned)
        y = target.encode(examples.y) if target else None
        machine = estimator.fit(features.apply(examples.values), y, sample_weight=examples.weights).machine_
        if not machine.converged:
            raise ServiceError(422, "not_converged", str(machine.shortfall))
        return Model(machine, self.schema, features, target)

    def fit_steps(self, examples: Examples) -> tuple[Features, Target | None]:
        """The steps before and after the machine, which see no rows but these."""
        if len(rows := examples.weighty_rows) < len(examples):
            examples = examples.take(rows)
        scale = self.spec.scale or "none"
        features = Features.fit(examples.values, self.schema, scale)
        name = None if self.spec.target is None else str(self.spec.target)
        if self.spec.task == "outlier":
            return features, None
        if examples.labels:
            return features, Target(name, examples.labels)
        return features, Target.fit_numbers(name, examples.y, scale)

    def estimator(self, examples: Examples, **tuned: Any) -> Any:
        params = self.spec.params.given() | tuned
        params["cache_size"] = min(params.get("cache_size", self.cache_mb), self.cache_mb)
        if params.get("C") == "inf":
            params["C"] = float("inf")
        if examples.labels:
            params.setdefault("random_state", self.spec.seed)
            if isinstance(given := params.get("class_weight"), dict):
                params["class_weight"] = dict(enumerate(class_weights(given, examples.labels).tolist()))
        return getattr(svmcore, self.spec.estimator or "SVC")(**params)

    def sides(self, examples: Examples, split: Split) -> tuple[Examples, Examples]:
        columns = split[0] if self.spec.precomputed else None
        return examples.take(split[0], columns), examples.take(split[1], columns)
