"""`postkeep status`, `verify` and `problems`."""

from typing import TYPE_CHECKING, Annotated

import typer

from postkeep.cli.output import Json, counted, emit, open_home, progress_bar, say, size, style, table

if TYPE_CHECKING:
    from postkeep.api.status import Problems, StoreStatus, Verified

app = typer.Typer()


@app.command()
def status(as_json: Json = False) -> None:
    """Show accounts, backlogs and errors. Exits 1 if something is failing."""
    with open_home() as keep:
        result = keep.status()
    emit(result, as_json, _render_status)
    raise typer.Exit(0 if result["ok"] else 1)


@app.command()
def verify(as_json: Json = False) -> None:
    """Check stored mail against its hashes, and the index against the store."""
    with open_home() as keep, progress_bar() as progress:
        result = keep.verify(progress=progress)
    emit(result, as_json, _render_verified)
    raise typer.Exit(0 if result["ok"] else 1)


@app.command()
def problems(
    account: Annotated[str | None, typer.Argument(help="Only this account's.")] = None, as_json: Json = False
) -> None:
    """List what was skipped or failed, with the reasons."""

    def render(result: "Problems") -> None:
        table(
            [
                (each["kind"], each["account"], each["folder"], each["key"], each["reason"])
                for each in result["problems"]
            ]
        )
        if not result["problems"]:
            say("Nothing was skipped, and nothing failed.")

    with open_home() as keep:
        emit(keep.problems(account), as_json, render)


def _render_status(result: "StoreStatus") -> None:
    say(f"{counted(result['messages'], 'message')} in {result['home']}")
    say(f"Store {size(result['store_bytes'])}, index {size(result['index_bytes'])}")
    if result["documents"]:
        say("Documents:", ", ".join(f"{number:,} {name}" for name, number in sorted(result["documents"].items())))
    if result["waiting_messages"] or result["waiting_documents"]:
        waiting = (
            f"{counted(result['waiting_messages'], 'message')} and {counted(result['waiting_documents'], 'document')}"
        )
        say(f"{waiting} wait to be read: run `postkeep reprocess`.")
    if result["withheld"]:
        say("Text withheld, because a scanner keeps failing on it:", *result["withheld"])
    for account in result["accounts"]:
        say()
        say(style(account["name"], bold=True))
        table((folder["messages"], folder["name"], folder["role"] or "") for folder in account["folders"])
        if account["skipped"] or account["failed"]:
            say(f"{account['skipped']:,} skipped and {account['failed']:,} failed: see `postkeep problems`.")
    if not result["accounts"]:
        say("\nBegin with `postkeep import PATH` or `postkeep account add NAME ADDRESS`.")


def _render_verified(result: "Verified") -> None:
    say(f"{counted(result['checked'], 'stored copy', 'stored copies')} checked.")
    if result["index_rebuilt"]:
        say("The index was faulty, and has been built again.")
    for message in result["damaged"]:
        say(style("damaged", fg="red"), message)
