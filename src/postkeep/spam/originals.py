"""Reading stored mail for the classifier, in bounded memory. It is not redacted, so none of it may be kept or shown."""

from collections.abc import Iterator

from postkeep.spam.signals import OPENING_BYTES
from postkeep.store import blobs, raws, verdicts
from postkeep.store.database import Database

_GROUP_BYTES = 16 * 1024 * 1024


def read(store: Database, messages: list[int], whole_up_to: int = 0) -> Iterator[list[tuple[int, bytes, bool]]]:
    """Groups of messages, each with its bytes and whether they are whole. Of a large one, only the opening is read.

    An erased message is left out. A damaged one reads as empty: `verify` reports it, and it must not stop the rest.
    """
    with store.read() as db:
        found = verdicts.sources(db, messages)
    while found:
        group, size = [], 0
        while found and size < _GROUP_BYTES:
            group.append(found.pop())
            size += group[-1][2]
        limit = max(whole_up_to, OPENING_BYTES)
        with store.read() as db:
            stored = raws.openings(db, [raw for _, raw, _ in group], limit)
        yield [
            (message, _content(stored[raw], size <= limit), size <= whole_up_to)
            for message, raw, size in group
            if raw in stored
        ]


def _content(data: bytes, whole: bool) -> bytes:
    try:
        return blobs.decompress(data) if whole else blobs.opening(data, OPENING_BYTES)
    except blobs.DamagedError:
        return b""
