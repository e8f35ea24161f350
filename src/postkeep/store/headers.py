"""The header block of a stored copy, without the cost of its body."""

import re

from postkeep.store import blobs, raws
from postkeep.store.database import Session

_LIMIT = 64 * 1024  # a receiving server's own fields stand at the top
_END = re.compile(rb"\n\r?\n")


def of_raws(db: Session, ids: list[int]) -> dict[int, bytes]:
    """By raw id. A damaged copy gives nothing."""
    found = {}
    for raw, start in raws.openings(db, ids, _LIMIT).items():
        text = blobs.opening(start, _LIMIT)
        end = _END.search(text)
        found[raw] = text[: end.end()] if end else text
    return found
