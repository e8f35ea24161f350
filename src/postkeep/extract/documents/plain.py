"""Files that are text already: plain text, CSV, HTML and XML."""

import re
from collections.abc import Iterator
from xml.parsers.expat import ExpatError

from postkeep.extract.charsets import decode
from postkeep.extract.documents import markup
from postkeep.extract.documents.limits import MAX_CHARACTERS, too_large
from postkeep.extract.html import html_to_text

_DECLARED = re.compile(rb"""<(?:\?xml[^>]{0,100}encoding|meta[^>]{0,200}charset)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_MAX_MARKUP_BYTES = 64 << 20
_BLOB = re.compile(r"[A-Za-z0-9+/=\r\n]{8192,}")  # an embedded file, such as the PDF inside an e-invoice


def text_pages(data: bytes) -> Iterator[str]:
    yield decode(data[: 4 * MAX_CHARACTERS + 8])


def html_pages(data: bytes) -> Iterator[str]:
    yield html_to_text(_markup(data))


def xml_pages(data: bytes) -> Iterator[str]:
    """Each value on a line after the name of its element, which is often all that says what the value means."""
    source = _markup(data).lstrip()
    lines: list[str] = []
    names: list[str] = []
    pending: list[str] = []

    def flush() -> None:
        if (value := "".join(pending).strip()) and names[-1] not in ("script", "style") and not _BLOB.fullmatch(value):
            lines.append(f"{names[-1]}: {value}")
        pending.clear()

    def start(name: str, attributes: dict[str, str]) -> None:
        flush()
        names.append(name)
        if names[0] != "svg":
            lines.extend(f"{key}: {value}" for key, value in attributes.items() if not key.startswith(("xml", "xsi:")))

    def end(name: str) -> None:
        flush()
        names.pop()

    try:
        markup.parse(source, start, end, pending.append)
    except ExpatError:
        yield source  # not XML after all, but still text
    else:
        yield "\n".join(lines)


def _markup(data: bytes) -> str:
    if len(data) > _MAX_MARKUP_BYTES:
        raise too_large(f"HTML and XML are read up to {_MAX_MARKUP_BYTES >> 20} MB")
    declared = _DECLARED.search(data, 0, 4096)
    label = declared[1].decode() if declared else ""
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    return decode(data, None if label.lower().startswith("utf-16") else label or None)
