"""`postkeep agents`."""

import typer

app = typer.Typer()
