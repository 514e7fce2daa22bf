"""`kenshot openapi`"""

import click


@click.command()
def openapi() -> None:
    """Print the API's OpenAPI document, to generate a client from."""
    from kenshot.api.app import create_app
    from kenshot.api.openapi import as_yaml
    from kenshot.settings import Settings

    click.echo(as_yaml(create_app(Settings.load())).encode(), nl=False)
