"""The `kenshot` command."""

import ast
import logging
import pkgutil
from pathlib import Path
from typing import Any

import click

from kenshot.cli.terminal import plain
from kenshot.errors import KenshotError

# Each command's module. It is imported only when the command runs, since some bring torch.
_MODULES = {name: name for name in ("enrol", "episodes", "evaluate", "prepare", "tag", "train")}
_MODULES |= dict.fromkeys(("openapi", "serve"), "server")
_MODULES |= dict.fromkeys(("backup", "prune", "restore"), "store")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _MODULES.get(cmd_name)
        return pkgutil.resolve_name(f"kenshot.cli.{module}:{cmd_name}") if module else None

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


def _summary(name: str) -> str:
    """From the source, because importing some commands takes seconds."""
    module = ast.parse(Path(__file__).with_stem(_MODULES[name]).read_bytes())
    (function,) = (f for f in module.body if isinstance(f, ast.FunctionDef) and f.name == name)
    return (ast.get_docstring(function) or "").partition("\n")[0]


@click.group(cls=_Commands, context_settings={"show_default": True, "max_content_width": 100})
@click.version_option(package_name="kenshot")
def main() -> None:
    """Tag photos from a few examples."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("kenshot").setLevel(logging.INFO)
