"""`postkeep meaning`."""

import typer

app = typer.Typer()
