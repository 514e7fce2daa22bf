"""The `kenshot` command."""

import ast
import importlib
import logging
import pkgutil
from pathlib import Path
from typing import Any

import click

from kenshot.cli import commands
from kenshot.cli.terminal import plain
from kenshot.errors import KenshotError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        name = cmd_name.replace("-", "_")
        module = importlib.import_module(f"{commands.__name__}.{name}")
        command: click.Command = getattr(module, name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _summary(name)) for name in self.list_commands(ctx)])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KenshotError as error:
            raise click.ClickException(plain(error.detail, keep="\n")) from error
        except BrokenPipeError:
            raise  # Click ends in silence, as a reader such as `head` expects.
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(plain(f"{place}{error.strerror or error}.")) from error


def _summary(command: str) -> str:
    """From the source, because importing some commands takes seconds."""
    name = command.replace("-", "_")
    module = ast.parse(Path(commands.__path__[0], f"{name}.py").read_bytes())
    (function,) = (f for f in module.body if isinstance(f, ast.FunctionDef) and f.name == name)
    return (ast.get_docstring(function) or "").partition("\n")[0]


@click.group(cls=_Commands, context_settings={"show_default": True, "max_content_width": 100})
@click.version_option(package_name="kenshot")
def main() -> None:
    """Tag photos from a few examples."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("kenshot").setLevel(logging.INFO)
