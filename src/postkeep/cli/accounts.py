"""`postkeep accounts`."""

import typer

app = typer.Typer()
