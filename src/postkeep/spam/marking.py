"""The owner's own word on a message."""

from postkeep.engine import Engine
from postkeep.errors import NotFoundError, PostkeepError
from postkeep.spam import authority, classifier, profiles
from postkeep.store import verdicts


def mark(engine: Engine, message: int, *, spam: bool, account: str | None) -> None:
    """In one account, or in all that hold the message. A mark counts even while classification is off."""
    with engine.store.read() as db:
        keys = [key for key in verdicts.copies(db, [message]) if account in (None, key[1])]
        new = set(verdicts.missing(db, [message])).intersection(keys)
        profile = profiles.current(db, engine.config.spam) if new else profiles.unused(engine.config.spam)
    if not keys:
        raise NotFoundError("That account holds no copy of the message. `postkeep show` lists where it lies.")
    found = classifier.examine(engine.store, profile, [message] if new else [])
    word = authority.MARKED_SPAM if spam else authority.MARKED_HAM
    with engine.store.write() as db:
        findings = {key: finding for key in new for finding in found.values()}
        rows = classifier.record(db, profile, [message], findings, marks=dict.fromkeys(keys, word))
        if spam and all(rows[key].reason == authority.SENT for key in keys if key in rows):
            raise PostkeepError("This is your own sent mail or draft, which is never spam. Nothing was changed.")
