"""`postkeep backups`."""

import typer

app = typer.Typer()
