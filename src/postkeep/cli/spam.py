"""`postkeep spam`."""

import typer

app = typer.Typer()
