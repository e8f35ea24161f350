"""`postkeep serving`."""

import typer

app = typer.Typer()
