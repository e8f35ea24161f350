"""The record of changes asked of servers, and what carrying one out does to the occurrences."""

import time
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter
from typing import Literal, NamedTuple

from postkeep.store import occurrences, state
from postkeep.store.database import Session
from postkeep.store.occurrences import Occurrence

Action = Literal["flag", "unflag", "copy", "move", "append"]
Cause = Literal["spam", "rule", "delivery", "agent", "undo"]
# sent: it may have reached the server. skipped: there was nothing to do, or it was withdrawn.
State = Literal["pending", "sent", "done", "skipped", "failed"]

OPEN = ("pending", "sent")
_IS_OPEN = "state IN ('pending', 'sent')"


class Mutation(NamedTuple):
    account: str
    message: int
    action: Action
    target: str
    cause: Cause
    author: str
    occurrence: int = 0
    folder: int = 0
    key: str = ""  # of the occurrence; for a draft, a hash of what it says
    newest: int = 0
    run: int | None = None
    state: State = "pending"
    note: str = ""
    floor: str = ""
    id: int = 0
    requested_at: int = 0
    changed_at: float = 0.0


_COLUMNS = ", ".join(Mutation._fields)


def _select(db: Session, clause: str, *values: object) -> list[Mutation]:
    return list(map(Mutation._make, db.rows(f"SELECT {_COLUMNS} FROM mutations WHERE {clause}", *values)))


def add(db: Session, wanted: list[Mutation], draft: bytes | None = None) -> list[Mutation]:
    """Give each its id, in order."""
    if not wanted:
        return []
    now, ids = time.time(), db.new_ids("mutations", len(wanted))
    added = [each._replace(id=n, requested_at=int(now), changed_at=now) for each, n in zip(wanted, ids, strict=True)]
    db.insert("mutations", f"{_COLUMNS}, draft", [(*each, draft) for each in added])
    return added


def update(db: Session, changed: Iterable[Mutation]) -> None:
    """A draft's text is kept only while it waits."""
    columns = ("message", "occurrence", "target", "state", "note", "folder", "key", "floor")
    settings, values, now = ", ".join(f"{name} = ?" for name in columns), attrgetter(*columns), time.time()
    db.run_many(
        f"UPDATE mutations SET {settings}, changed_at = ?, draft = CASE WHEN ? = 1 THEN draft END WHERE id = ?",
        [(*values(each), now, int(each.state in OPEN), each.id) for each in changed],
    )


def get(db: Session, ids: list[int]) -> list[Mutation]:
    return _select(db, "id IN ? ORDER BY id", ids)


def draft(db: Session, mutation: int) -> bytes | None:
    found: bytes | None = db.value("SELECT draft FROM mutations WHERE id = ?", mutation)
    return found


def last_draft(db: Session, key: str) -> Mutation | None:
    return next(iter(_select(db, "action = 'append' AND key = ? ORDER BY id DESC LIMIT 1", key)), None)


def still_open(db: Session, account: str, after: int, limit: int) -> list[Mutation]:
    return _select(db, f"account = ? AND {_IS_OPEN} AND id > ? ORDER BY id LIMIT ?", account, after, limit)


def any_due(db: Session, account: str, put_off_before: float) -> bool:
    """An open change with a note has been put off."""
    sql = f"SELECT 1 FROM mutations WHERE account = ? AND {_IS_OPEN} AND (note = '' OR changed_at < ?) LIMIT 1"
    return bool(db.value(sql, account, put_off_before))


def count_run(db: Session, run: int) -> dict[str, int]:
    """By state."""
    return dict(db.rows("SELECT state, count(*) FROM mutations WHERE run = ? GROUP BY state", run))


def of_messages(db: Session, account: str, messages: list[int]) -> dict[int, list[Mutation]]:
    """Oldest first."""
    found = defaultdict(list)
    for each in sorted(_select(db, "message IN ?", messages), key=attrgetter("id")):
        if each.account == account:
            found[each.message].append(each)
    return found


def newest_first(
    db: Session, *, account: str | None = None, run: int | None = None, limit: int | None = None
) -> list[Mutation]:
    chosen = {column: value for column, value in (("account", account), ("run", run)) if value is not None}
    clause = " AND ".join(f"{column} = ?" for column in chosen) or "1 = 1"
    return _select(db, f"{clause} ORDER BY id DESC LIMIT ?", *chosen.values(), limit or 2**62)


def withdraw(db: Session, ids: list[int]) -> int:
    """Those that have not been issued never will be."""
    return db.run(
        "UPDATE mutations SET state = 'skipped', note = 'withdrawn', draft = NULL, changed_at = ? "
        "WHERE id IN ? AND state = 'pending'",
        time.time(),
        ids,
    )


def withdraw_run(db: Session, run: int) -> int:
    return withdraw(db, db.column("SELECT id FROM mutations WHERE run = ? AND state = 'pending'", run))


def copies(db: Session, ids: list[int]) -> dict[int, Occurrence]:
    return {each.id: each for each in occurrences.select(db, "id IN ?", ids)}


def note_flags(db: Session, flags: dict[int, Iterable[str]]) -> None:
    """By occurrence, as the server has just given them."""
    joined = {number: occurrences.join_flags(some) for number, some in flags.items()}
    changed = [
        each._replace(flags=joined[each.id])
        for each in copies(db, list(flags)).values()
        if each.flags != joined[each.id]
    ]
    occurrences.replace(db, changed)
    state.log(db, "placed", (each.message for each in changed))


def note_filed(db: Session, folder: int, keys: dict[int, str], *, moved: bool) -> None:
    """By occurrence, its key in `folder`. A moved one keeps its id, so nothing that follows ids takes it for new."""
    taken = occurrences.by_key(db, folder, list(keys.values()))
    sources = list(copies(db, list(keys)).values())
    filed = [
        each._replace(
            folder=folder,
            key=keys[each.id],
            gone=0,
            message_key=keys[each.id] if each.message_key == each.key else each.message_key,
        )
        for each in sources
        if keys[each.id] not in taken
    ]
    if moved:
        occurrences.replace(db, filed)
        # A sync has been there first, or on Gmail the message had that label already.
        known = [each.id for each in sources if (there := taken.get(keys[each.id])) and there.message == each.message]
        db.run("DELETE FROM occurrences WHERE id IN ?", known)
    else:
        ids = db.new_ids("occurrences", len(filed))
        occurrences.add(db, [each._replace(id=number, arrived=0) for each, number in zip(filed, ids, strict=True)])
    state.log(db, "placed", (each.message for each in sources))
