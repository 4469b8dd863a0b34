"""Where the queue lives, and the names in it. The names are stored: changing one strands jobs."""

from collections.abc import Iterator
from contextlib import contextmanager

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from dbos import error as dbos_errors
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from service.errors import ServiceError, disk_full
from service.settings import Settings

APPLICATION = "svmserve"
APPLICATION_VERSION = "1"
QUEUE = "training"
WORKFLOW = "train"
SERIALIZER = DBOSPortableJSONSerializer()


def url(settings: Settings) -> str:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.jobs_dir / "queue.sqlite")).render_as_string()
    try:
        given = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        given = None
    if given is None or given.get_backend_name() not in ("postgres", "postgresql") or not given.database:
        message = "SVMSERVE_DATABASE_URL must look like postgresql://user:password@host:5432/database."
        raise ServiceError(400, "invalid_settings", message)
    given = given.set(drivername="postgresql", query={"connect_timeout": "3", **given.query})
    return given.render_as_string(hide_password=False)


def connect(settings: Settings) -> DBOSClient:
    """A client of the queue, whose tables this creates or upgrades."""
    settings.jobs_dir.mkdir(parents=True, exist_ok=True)
    with reporting_outages():
        DBOS.migrate(url(settings))
        return DBOSClient(
            system_database_url=url(settings),
            serializer=SERIALIZER,
            application_name=APPLICATION,
            retry_connection_errors=False,
        )


@contextmanager
def reporting_outages() -> Iterator[None]:
    try:
        yield
    except (SQLAlchemyError, dbos_errors.DBOSInitializationError) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        if "disk is full" in cause or "No space left" in cause:
            raise disk_full() from error
        message = f"The job queue's database cannot be used: {cause}"
        raise ServiceError(503, "queue_unavailable", message, retry_after=5) from error
