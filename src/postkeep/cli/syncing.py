"""`postkeep syncing`."""

import typer

app = typer.Typer()
