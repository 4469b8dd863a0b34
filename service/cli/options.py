"""Options that several commands share, and how they become settings."""

from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from service.schemas import describe
from service.settings import Settings

DATA_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)

home_option = click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder of models, data sets and jobs.  [default: the current folder]",
)


def settings_from(**options: Any) -> Settings:
    """The options that were given, over the environment, over the defaults."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise click.UsageError(f"A setting is wrong: {describe(error)}") from None
