"""Telling a message from other text by its first bytes, for imports and attachments alike."""

import re

COMPOUND_MAGIC = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # an Outlook message, or a legacy Office document

# What editors and delivery agents leave ahead of the headers: a BOM, blank lines, a From_ line.
_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:>?From (?!\s*:)[^\r\n]*\r?\n){0,2}(?=[A-Za-z][\w.$-]{0,200}[ \t]*:)")
_FIELD = re.compile(
    rb"[\r\n](?:(received|message-id|return-path|delivered-to|mime-version|content-transfer-encoding"
    rb"|content-type(?=:\s*(?:multipart|message)/))|from|to|cc|subject|date|content-type)[ \t]*:",
    re.IGNORECASE,
)
_BLANK_LINE = re.compile(rb"\n\r?\n")


def header_end(data: bytes | bytearray, start: int, stop: int) -> int:
    """Where the body begins, or `stop` if there is no blank line before it."""
    blank = _BLANK_LINE.search(data, start, stop)
    return blank.end() if blank else stop


def looks_like_mail(head: bytes, *, expected: bool = False) -> bool:
    """Whether a file that begins with `head` is a message. Less proof will do where its name says that it is."""
    start = _START.match(head)
    if start and expected:
        return True
    if not start and not expected:
        return False
    offset = start.end() if start else 0
    names = set()
    for field in _FIELD.finditer(b"\n" + head[offset : header_end(head, offset, len(head))]):
        names.add(field[0].lower())
        if field[1] or len(names) > 1:
            return True
    return False
