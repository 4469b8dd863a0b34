"""The JSON of its requests and answers."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field
from typing_extensions import TypedDict

from service.answers import Label
from service.protocols import tensors
from service.scoring import Method
from service.validation import StrictObject
from svmcore.model import Shape

Count = Annotated[int, Field(ge=0, lt=2**31)]


class Parameters(StrictObject):
    """The protocol lets a client send any parameter; those that mean nothing here are passed over."""

    model_config = ConfigDict(extra="ignore")


class RequestParameters(Parameters):
    content_type: str | None = Field(None, description='"pd" for one input to a column.')
    binary_data_output: bool = False
    decision_function_shape: Shape | None = None


class InputParameters(Parameters):
    binary_data_size: Count | None = None


class OutputParameters(Parameters):
    binary_data: bool | None = None


class InputTensor(StrictObject):
    name: str
    shape: Annotated[list[Count], Field(min_length=1, max_length=2)]
    datatype: tensors.Datatype
    parameters: InputParameters | None = None
    data: list[Any] | None = Field(None, description="Flat or nested. Left out of a binary tensor.")


class RequestedOutput(StrictObject):
    name: Method
    parameters: OutputParameters | None = None


class InferenceRequest(StrictObject):
    """One input of shape [rows, inputs], or one for each of the model's columns, by name."""

    id: str | None = None
    model_name: str | None = Field(None, description="Passed over: the path names the model.")
    parameters: RequestParameters | None = None
    inputs: Annotated[list[InputTensor], Field(min_length=1)]
    outputs: list[RequestedOutput] | None = Field(None, max_length=3, description="By default, `predict`.")

    def wanted(self) -> dict[Method, bool]:
        """The outputs, and whether each is to be binary."""
        usual = bool(self.parameters and self.parameters.binary_data_output)
        wanted: dict[Method, bool] = {}
        for output in self.outputs or ():
            binary = output.parameters.binary_data if output.parameters else None
            wanted[output.name] = usual if binary is None else binary
        return wanted or {"predict": usual}


class IndexRequest(StrictObject):
    ready: bool = False
    """Leave out the models that are damaged."""


class ServerMetadata(TypedDict):
    name: str
    version: str
    extensions: list[str]


class Live(TypedDict):
    live: bool


class Ready(TypedDict):
    ready: bool


class ModelReady(Ready):
    name: str


class IndexEntry(TypedDict):
    name: str
    state: Literal["READY", "UNAVAILABLE"]
    version: NotRequired[str]
    reason: NotRequired[str]


class TensorMetadata(TypedDict):
    name: str
    datatype: str
    shape: list[int]


class ModelMetadata(TypedDict):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class TensorConfig(TypedDict):
    name: str
    data_type: str
    dims: list[int]


class ModelConfig(TypedDict):
    name: str
    platform: str
    max_batch_size: int
    input: list[TensorConfig]
    output: list[TensorConfig]


class OutputTensor(TensorMetadata):
    data: NotRequired[list[Label]]
    parameters: NotRequired[dict[str, str | int]]


class Inference(TypedDict):
    model_name: str
    model_version: str
    id: NotRequired[str]
    parameters: NotRequired[dict[str, str]]
    outputs: list[OutputTensor]
