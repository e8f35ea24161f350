"""`postkeep sync` and `doctor`."""

from typing import TYPE_CHECKING, Annotated

import typer

from postkeep.cli.importing import render_report
from postkeep.cli.output import Json, emit, open_home, progress_bar, say, style, warn

if TYPE_CHECKING:
    from postkeep.api.syncing import Diagnosis

app = typer.Typer()

Names = Annotated[
    list[str] | None, typer.Argument(metavar="[ACCOUNT...]", help="The default is all.", show_default=False)
]


@app.command()
def sync(
    accounts: Names = None,
    full: Annotated[bool, typer.Option("--full", help="List every folder afresh, trusting no checkpoint.")] = False,
    as_json: Json = False,
) -> None:
    """Fetch new mail, and carry out spam runs, rules and deliveries.

    Messages that failed before are tried again. An interrupted sync is finished by repeating it.
    """
    with open_home() as keep, progress_bar() as progress:
        result = keep.sync(accounts or (), full=full, progress=progress)
        disabled = [name for name, account in keep.config.accounts.items() if not account.enabled]
        unconfigured = not keep.config.accounts
    emit(result, as_json, render_report)
    if unconfigured and not accounts:
        warn("no account is configured, so no server was asked: see `postkeep account add --help`")
    for name in disabled:
        if not accounts or name in accounts:
            warn(f"{name}: disabled, so its server was left alone")
    for each in result["errors"]:
        warn(f"{each['account']}: {each['error']}" if each["account"] else each["error"])
    raise typer.Exit(0 if result["ok"] else 1)


@app.command()
def doctor(accounts: Names = None, as_json: Json = False) -> None:
    """Test the configuration, each connection and each sign-in, and say what to mend."""

    def render(result: "Diagnosis") -> None:
        for check in result["checks"]:
            mark = style("ok    ", fg="green") if check["ok"] else style("failed", fg="red")
            say(mark, f"{check['subject']}: {check['detail']}")

    with open_home() as keep:
        result = keep.doctor(accounts or ())
    emit(result, as_json, render)
    raise typer.Exit(0 if result["ok"] else 1)
