"""Every setting and limit. Each is also the environment variable SVMSERVE_<NAME>."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from service import resources

MB = 2**20


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Keys = Annotated[list[SecretStr], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SVMSERVE_",
        env_ignore_empty=True,
        frozen=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
    )

    home: Annotated[Path, AfterValidator(Path.resolve)] = Path()
    """The folder that holds the models, data sets and jobs."""
    database_url: SecretStr | None = None
    """A PostgreSQL URL for the job queue, in place of SQLite in the home."""

    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs a key."""
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    """The port to listen on."""
    workers: PositiveInt = Field(default_factory=resources.cores)
    """Serving processes; by default one for each core."""
    no_trainer: bool = False
    """Leave jobs to `svmserve worker` processes."""
    read_only: bool = False
    """Serve predictions only, and write nothing to the home."""
    root_path: Annotated[str, AfterValidator(lambda path: f"/{path.strip('/')}".rstrip("/"))] = ""
    """The path under which a proxy publishes the service."""
    default_model: str | None = None
    """The model, or `name/versions/alias`, that /invocations uses; by default the only one."""
    sagemaker_dir: Path | None = None
    """If this folder exists, serve its models as SageMaker expects. The image sets /opt/ml/model."""
    access_log: bool = True
    """Log a line for each request."""
    demo_key_reader: str = "head -n 1"
    """The command with which the request that `--demo` prints reads the key's file."""

    admin_keys: Keys = []
    """Keys that may do everything, separated by commas."""
    admin_keys_file: Path | None = None
    """A file of more admin keys, one to a line."""
    predict_keys: Keys = []
    """Keys that may only predict and read a model's input schema."""
    predict_keys_file: Path | None = None
    """A file of more predict keys."""
    public_predict: bool = False
    """Let anyone do what a predict key may."""

    max_body_mb: PositiveInt = 64
    """The largest body of a prediction request."""
    max_job_body_mb: PositiveInt = 256
    """The largest body of a job with inline data."""
    max_command_mb: PositiveInt = 1
    """The largest body of any other JSON request, such as an alias's move."""
    max_upload_mb: PositiveInt = 4096
    """The largest data set, also once decompressed, or artifact that may be uploaded."""
    max_request_rows: PositiveInt = 100_000
    """The rows of one prediction request."""
    max_request_values: PositiveInt = 20_000_000
    """The rows times the features of one prediction request, or its nonzeros."""
    max_answer_values: PositiveInt = 5_000_000
    """The numbers in one answer."""
    max_dataset_rows: PositiveInt = 20_000_000
    """The rows of a data set."""
    max_dataset_columns: PositiveInt = 5_000
    """The columns of a table."""
    max_features: PositiveInt = 2_000_000
    """The features of a model, after encoding."""
    max_classes: PositiveInt = 1_000
    """The classes of a model."""
    max_grid_points: PositiveInt = 400
    """The points of a tuning grid."""
    max_buffered_mb: PositiveInt = 512
    """The request bodies that one serving process holds at a time."""
    max_concurrent: PositiveInt = 4
    """Predictions that one serving process computes at a time; as many other requests run beside them."""
    max_wait_seconds: PositiveFloat = 30
    """How long a request waits for its turn before it gets a 429."""
    max_connections: PositiveInt = 1000
    """Connections to one serving process. Past it, the one that has been silent longest is closed."""
    client_timeout_seconds: PositiveFloat = 75
    """How long a client may be silent, or take over its headers."""
    drain_seconds: PositiveInt = 25
    """How long requests in flight get to finish after SIGTERM."""
    model_memory_mb: PositiveInt = 1024
    """The models that one serving process keeps loaded; the least recently used make room."""

    max_queued_jobs: PositiveInt = 100
    """Jobs that may wait or run at a time."""
    job_seconds: PositiveFloat = 24 * 3600
    """How long a job may run."""
    job_memory_mb: PositiveInt = Field(default_factory=lambda: resources.memory() * 3 // 4 // MB)
    """The memory of one job; by default three quarters of the machine's or the container's."""
    job_attempts: PositiveInt = 10
    """How often a job whose process is killed is started before it fails."""
    job_priority: Literal["idle", "normal"] = "idle"
    """With "idle", training gets only the processor time that nothing else wants."""
    lease_seconds: PositiveFloat = 30
    """How long a training worker may be unresponsive before another takes its job."""
    dask_address: str | None = None
    """A Dask scheduler that tuning is spread over."""

    @field_validator("port", mode="before")
    @classmethod
    def _skip_service_link(cls, port: Any) -> Any:
        # Kubernetes sets SVMSERVE_PORT=tcp://… in every pod beside a Service named svmserve.
        return cls.model_fields["port"].default if str(port).startswith("tcp://") else port

    @property
    def models_dir(self) -> Path:
        return self.home / "models"

    @property
    def datasets_dir(self) -> Path:
        return self.home / "datasets"

    @property
    def jobs_dir(self) -> Path:
        return self.home / "jobs"
