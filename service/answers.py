"""The JSON that the routes answer with: the OpenAPI document's schemas, and the client's return types."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # before Python 3.12, pydantic can describe only this one

Label = str | bool | int | float
Task = Literal["classification", "regression", "outlier"]

FIELDS = {"predict": "predictions", "decision_function": "decision_values", "predict_proba": "probabilities"}
"""Where the answer to each scoring method holds its output."""


class Error(TypedDict):
    """What is wrong and how to mend it, and a stable name for programs."""

    error: str
    code: str


class Status(TypedDict):
    status: Literal["alive", "ready"]


class OfVersion(TypedDict):
    model: str
    version: int


class UnseenCategory(TypedDict):
    code: Literal["unseen_category"]
    message: str
    column: str
    rows: list[int]
    values: list[Label]


class Scores(OfVersion):
    warnings: NotRequired[list[UnseenCategory]]


class Predictions(Scores):
    predictions: list[Label]


class DecisionValues(Scores):
    """With two classes a row has one number, positive for `classes[1]`."""

    decision_values: list[float] | list[list[float]]
    classes: list[Label] | None


class Probabilities(Scores):
    probabilities: list[list[float]]
    classes: list[Label]


class SupportVector(TypedDict):
    """`row` counts the training data's rows from 0. Imported and compacted models do not know it."""

    row: int | None
    values: Any
    label: Label | None
    similarity: float
    contribution: float


class Effect(TypedDict):
    column: str | int
    gradient: float
    effect: float


Explanation = TypedDict(
    "Explanation",
    {
        "prediction": Label,
        "positive": Label | None,
        "negative": Label | None,
        "decision_value": float,
        "for": list[SupportVector],
        "against": list[SupportVector],
        "rest": float,
        "bias": float,
        "effects": list[Effect],
    },
)


class Explanations(Scores):
    explanations: list[Explanation]


class Invoked(Scores):
    predictions: list[Label] | list[list[float]]
    classes: NotRequired[list[Label] | None]


class InputColumn(TypedDict):
    name: str
    type: Literal["number", "category", "date"]
    categories: NotRequired[list[str]]
    spelling: NotRequired[str]
    required: NotRequired[bool]
    closed: NotRequired[bool]
    verbatim: NotRequired[bool]


class InputSchema(OfVersion):
    task: Task
    n_inputs: int
    columns: list[InputColumn] | None
    file_columns: list[str]
    first_index: int
    target: str | None
    classes: list[Label] | None
    probabilities: bool
    decision_function_shape: Literal["ovr", "ovo"]
    example: dict[str, Any]


class Share(TypedDict):
    version: int
    weight: float


class ModelOverview(TypedDict):
    """`version` is what the bare name stands for. If there is none, `reason` says why."""

    name: str
    ready: bool
    version: NotRequired[int]
    reason: NotRequired[str | None]
    versions: NotRequired[list[int]]
    candidates: NotRequired[dict[str, str | None]]
    aliases: NotRequired[dict[str, int]]
    canaries: NotRequired[dict[str, Share]]


class Models(TypedDict):
    models: list[ModelOverview]


class Manifest(ModelOverview, total=False):
    """What a version is. It also holds whatever its training or import recorded."""

    created: str
    job: str | None
    candidate: bool
    task: Task
    classes: list[Label] | None
    n_inputs: int
    support_vectors: int
    certificate: dict[str, Any]
    report: dict[str, Any] | None
    bytes: int
    sha256: str


class Published(OfVersion):
    """A candidate did not get its alias, for `reason`."""

    created: str
    job: str | None
    candidate: bool
    reason: str | None


class DeletedVersion(OfVersion):
    deleted: Literal[True]


class AliasMove(TypedDict):
    action: Literal["set", "job", "rollback"]
    at: str
    version: int
    canary: Share | None


class Alias(OfVersion):
    alias: str
    canary: Share | None
    rollback_to: int | None
    history: list[AliasMove]


class DeletedAlias(TypedDict):
    model: str
    alias: str
    deleted: Literal[True]


class Job(TypedDict):
    id: str
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    gap: float | None
    model: str
    estimator: str | None
    scale: str | None
    version: int | None
    candidate: bool | None
    reason: str | None
    report: dict[str, Any] | None
    error: str | None
    code: str | None
    created: str
    started: str | None
    finished: str | None


class Jobs(TypedDict):
    jobs: list[Job]


class DatasetSummary(TypedDict):
    id: str
    name: str | None
    format: str
    rows: int
    bytes: int
    created: str


class Datasets(TypedDict):
    datasets: list[DatasetSummary]


class FeatureDrift(TypedDict):
    name: str | int
    outside: float


ClassShare = TypedDict("ClassShare", {"class": Label, "share": float})


class Drift(OfVersion):
    rows: int
    sampled_rows: int
    features: list[FeatureDrift]
    predictions: list[ClassShare]
