"""`postkeep rules`, `deliveries` and `history`."""

import typer

from postkeep.cli.deliveries import deliveries
from postkeep.cli.history import history
from postkeep.cli.rules import rules

app = typer.Typer()
app.add_typer(rules, name="rules")
app.add_typer(deliveries, name="deliveries")
app.add_typer(history, name="history")
