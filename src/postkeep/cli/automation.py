"""`postkeep automation`."""

import typer

app = typer.Typer()
