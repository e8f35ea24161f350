"""`postkeep demo`."""

import typer

app = typer.Typer()
