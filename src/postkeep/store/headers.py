"""The header block of a stored copy, without the cost of its body."""

import re

import zstandard

from postkeep.store.database import Session

_FIRST_BLOCK = 132_000  # a zstd block holds at most 128 KiB (RFC 8878, section 3.1.1.2)
_LIMIT = 64 * 1024  # a receiving server's own fields stand at the top
_END = re.compile(rb"\n\r?\n")


def of_raws(db: Session, raws: list[int]) -> dict[int, bytes]:
    """By raw id. A damaged copy gives nothing."""
    found = {}
    decompressor = zstandard.ZstdDecompressor()
    for raw, start in db.rows(f"SELECT id, substr(data, 1, {_FIRST_BLOCK}) FROM raws WHERE id IN ?", raws):
        try:
            text = decompressor.stream_reader(start).read(_LIMIT)
        except zstandard.ZstdError:
            text = b""
        end = _END.search(text)
        found[raw] = text[: end.end()] if end else text
    return found
