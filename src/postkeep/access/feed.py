"""The change feed, by which an index outside Postkeep keeps up."""

from postkeep.access import results
from postkeep.access.view import View
from postkeep.errors import UsageError
from postkeep.store import messages, state

MAX_LIMIT = 10_000


def changes(view: View, cursor: int, limit: int) -> results.Changes:
    if not 0 <= cursor <= view.head or not 1 <= limit <= MAX_LIMIT:
        raise UsageError(f"The cursor must be 0 or one that this store gave, and the limit from 1 to {MAX_LIMIT:,}.")
    page = state.changes(view.db, cursor, limit)
    ids = [change.message for change in page]
    keys, visible = messages.keys(view.db, ids), view.visible(ids)
    # Where erased mail lay is erased with it, so its bare id goes to everyone: they may hold text of it.
    found: list[results.Change] = [
        {"kind": change.kind, "id": keys[change.message]}
        for change in page
        if change.kind != "placed" and change.message in (keys if change.kind == "erased" else visible)
    ]
    more = len(page) == limit
    return {"changes": found, "cursor": page[-1].seq if more else view.head, "more": more}
