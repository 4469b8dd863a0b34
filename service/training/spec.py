"""What a job may ask for."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError, WrapValidator, field_serializer

from service.registry import AliasName, ModelName
from service.validation import StrictObject
from svmcore.features.transform import Scale
from svmcore.model import Shape

EstimatorName = Literal["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]
KernelName = Literal["rbf", "linear", "poly", "sigmoid", "precomputed"]
ClassMetric = Literal[
    "accuracy", "balanced_accuracy", "f1_macro", "f1_weighted",
    "f1", "precision", "recall", "roc_auc", "average_precision"
]  # fmt: skip
NumberMetric = Literal[
    "r2", "neg_mean_absolute_error", "neg_mean_squared_error", "neg_root_mean_squared_error"
]
Metric = Literal[ClassMetric, NumberMetric]
TypeName = Literal[
    "number", "number:point", "number:comma", "category", "date", "date:dmy", "date:mdy", "identifier", "text"
]  # fmt: skip

TWO_CLASS_METRICS = ("f1", "precision", "recall", "roc_auc", "average_precision")
TASKS: dict[EstimatorName, str] = {
    "SVC": "classification",
    "NuSVC": "classification",
    "SVR": "regression",
    "NuSVR": "regression",
    "OneClassSVM": "outlier",
}
_OF_CLASSIFIERS = {"class_weight", "probability", "break_ties", "decision_function_shape", "random_state"}
_OWN_PARAMS: dict[EstimatorName, set[str]] = {
    "SVC": {"C", *_OF_CLASSIFIERS},
    "NuSVC": {"nu", *_OF_CLASSIFIERS},
    "SVR": {"C", "epsilon"},
    "NuSVR": {"C", "nu"},
    "OneClassSVM": {"nu"},
}


def _must_be(what: str) -> WrapValidator:
    """One message for a union, in place of one for each of its members."""

    def check(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"must be {what}") from None

    return WrapValidator(check)


Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
ColumnKey = Annotated[str | int, _must_be("a column's name, or its position from 0")]
Cost = Annotated[Positive | Literal["inf"], _must_be('a number above 0, or "inf"')]
Gamma = Annotated[NotNegative | Literal["scale", "auto"], _must_be('a number from 0 up, "scale" or "auto"')]
Off = Annotated[Literal[False], _must_be("false: a job has no terminal, and no earlier fit to start from")]


class Params(StrictObject):
    """scikit-learn's parameters. One that is left out, or null, has its default."""

    C: Cost | None = None
    nu: Annotated[float, Field(gt=0, le=1)] | None = None
    epsilon: NotNegative | None = None
    kernel: KernelName | None = None
    gamma: Gamma | None = None
    degree: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    coef0: float | None = None
    class_weight: Annotated[
        dict[str, NotNegative] | Literal["balanced"] | None,
        _must_be('"balanced", or an object of labels and weights from 0 up'),
    ] = None
    probability: bool | None = None
    break_ties: bool | None = None
    decision_function_shape: Shape | None = None
    random_state: Seed | None = None
    tol: Positive | None = None
    max_iter: Annotated[int, Field(ge=-1, lt=2**63)] | None = None
    shrinking: bool | None = None
    cache_size: Positive | None = None
    precision: Literal["auto", "float64"] | None = None
    n_jobs: Annotated[int, Field(ge=-1, le=1024)] | None = None
    verbose: Off | None = None
    warm_start: Off | None = None

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)

    @classmethod
    def names_for(cls, estimator: EstimatorName) -> set[str]:
        return set(cls.model_fields).difference(*_OWN_PARAMS.values()) | _OWN_PARAMS[estimator]


class Tune(StrictObject):
    """With neither axis given, both are picked from the data. With one, the other stays as in `params`."""

    C: Annotated[list[Cost], Field(min_length=1)] | None = None
    gamma: Annotated[list[Gamma], Field(min_length=1)] | None = None
    cv: Annotated[int, Field(ge=2, le=20)] = 5
    metric: Metric | None = None


class Gate(StrictObject):
    """What a version must score to get its alias."""

    min_score: float | None = None
    no_worse_than: str | None = Field(
        default=None, description="A version to compare with, on the job's test set."
    )
    metric: Metric | None = None


class Compact(StrictObject):
    """Copy a version with far fewer support vectors. The job's rows need no target."""

    version: int | str | None = Field(
        default=None, description="A number or an alias; by default the one served."
    )
    agreement: float | None = Field(
        default=None, description="The share of answers to keep; by default 0.995."
    )
    size: int | None = Field(default=None, description="The number of prototypes, in place of an agreement.")


def _switch(value: Any) -> Any:
    return {} if value is True else None if value is False else value


class JobSpec(StrictObject):
    """A job, but for its inline rows. Once accepted, it also states what was left to a default or a guess."""

    model: ModelName
    dataset: str | None = None
    test_dataset: str | None = None
    target: ColumnKey | None = None
    weight: ColumnKey | None = None
    inputs: list[ColumnKey] | None = Field(default=None, description="The only columns to learn from.")
    ignore: list[ColumnKey] = Field(default=[])
    types: dict[str, TypeName] = Field(default={})
    like: str | None = Field(default=None, description="A version whose columns and settings are taken.")
    estimator: EstimatorName | None = None
    params: Params = Params()
    scale: Scale | None = None
    tune: Annotated[Tune | None, BeforeValidator(_switch, json_schema_input_type=Tune | bool | None)] = None
    evaluate: bool = True
    seed: Seed = 0
    alias: AliasName | None = None
    force: bool = False
    gate: Gate | None = None
    compact: Annotated[
        Compact | None, BeforeValidator(_switch, json_schema_input_type=Compact | bool | None)
    ] = None

    @field_serializer("params")
    def _only_given(self, params: Params) -> dict[str, Any]:
        return params.given()

    @property
    def task(self) -> str:
        return TASKS[self.estimator or "SVC"]

    @property
    def precomputed(self) -> bool:
        return self.params.kernel == "precomputed"

    @property
    def metric(self) -> Metric:
        """What the report's score is."""
        asked = (self.gate and self.gate.metric) or (self.tune and self.tune.metric)
        return asked or ("r2" if self.task == "regression" else "accuracy")


class InlineData(StrictObject):
    X: list[Any] = Field(description='Rows: lists of numbers, {"indices", "values"}, or records.')
    y: list[Any] | None = None
    sample_weight: list[Any] | None = None
    n_features: Annotated[int, Field(ge=1, lt=2**31)] | None = Field(
        default=None, description="The width of sparse rows; by default, what their largest index needs."
    )


class JobRequest(JobSpec):
    """The body of POST /v1/jobs."""

    data: InlineData | None = None
