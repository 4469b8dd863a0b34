"""Options that several commands share, and how they become settings."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource
from pydantic import ValidationError

from service.settings import Settings
from service.validation import describe

if TYPE_CHECKING:
    from service.client import Client

DATA_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
NOT_PROMOTED = 3
"""The exit status when a version was published, but only as a candidate."""

home_option = click.option(
    "--home",
    is_eager=True,  # so that --url can see it
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder of models, data sets and jobs.  [default: the current folder]",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, envvar="SVMSERVE_JSON", help="Print JSON, for scripts."
)


def url_options(command: Any) -> Any:
    command = click.option("--key", help="The key for --url. SVMSERVE_KEY keeps it out of `ps`.")(command)
    return click.option("--url", callback=_unless_home, help="Use the service there, not a home.")(command)


def _unless_home(context: click.Context, _: click.Parameter, url: str | None) -> str | None:
    """A --home that was typed wins over a SVMSERVE_URL that was left in the environment."""
    typed = [context.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in ("home", "url")]
    if all(typed):
        raise click.UsageError("Give --home or --url, not both.")
    return None if typed[0] else url


def connect(url: str, key: str | None) -> "Client":
    from service.client import Client  # only --url needs it

    return Client(url, key)


def settings_from(**options: Any) -> Settings:
    """The options that were given, over the environment, over the defaults."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise click.UsageError(f"A setting is wrong: {describe(error)}") from None
