"""The options that the commands which talk to a server share."""

import math
import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


class _Share(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(share := super().convert(value, param, ctx)):
            self.fail("Give a number from 0 to 1.", param, ctx)
        return share


SHARE = _Share(0, 1)


def server_options(command: Command) -> Command:
    """Gives the command `url` and `api_key`."""
    url = click.option(
        "--url",
        envvar="KENSHOT_URL",
        show_envvar=True,
        default="http://127.0.0.1:8000",
        metavar="URL",
        help="Where the service is.",
    )
    key = click.option(
        "--api-key",
        envvar="KENSHOT_API_KEY",
        show_envvar=True,
        metavar="KEY",
        callback=_checked_key,
        help="If the service has keys. The variable keeps it out of the list of processes.",
    )
    return url(key(command))


def _checked_key(_: click.Context, __: click.Parameter, key: str | None) -> str | None:
    if key and not re.fullmatch(r"[!-~]+", key := key.strip()):
        raise click.BadParameter("A key is printable ASCII, without spaces.")
    return key
