"""The `svmserve` command."""

import importlib
import keyword
from typing import Any

import click

from service.errors import explain

# Each command is the attribute of its name in this module, imported only when it is needed.
COMMANDS: dict[str, str] = {
    "serve": "serve",
    "worker": "serve",
    "train": "train",
    "predict": "predict",
    "import": "interchange",
    "export": "interchange",
    "compact": "compact",
    "models": "models",
    "alias": "models",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}")
        command = getattr(module, f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name)
        command.context_settings["auto_envvar_prefix"] = "SVMSERVE"
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as exception:
            if error := explain(exception):
                raise click.ClickException(error.message) from exception
            raise


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="svmserve")
def main() -> None:
    """Train kernel SVMs and serve them over HTTP.

    Every option is also an environment variable: --home is SVMSERVE_HOME.
    """
