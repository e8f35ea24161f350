"""A value that was found once is hidden wherever else it stands in the same message."""

from collections.abc import Iterable, Iterator

import re2

from postkeep.redact.findings import Finding
from postkeep.redact.view import encodable, local, re2_options

_LONGEST = 200
_MOST = 1000  # distinct values that are looked for again: with no bound, time would grow with their number
_COMMON = 3  # a plain word that recurs more often is the message's topic, and hiding it would give the password away


def repeats(source: str, findings: Iterable[Finding], text: str) -> Iterator[Finding]:
    """Where the values of findings in `source` stand in `text` as words of their own."""
    values: dict[str, Finding] = {}
    for finding in findings:
        if 4 <= finding.end - finding.start <= _LONGEST and len(values) < _MOST:
            values.setdefault(source[finding.start : finding.end], finding)
    if len(values) < 10 and all(text.count(value) <= (text is source) for value in values):
        return
    pattern = "|".join(re2.escape(encodable(value)) for value in sorted(values, key=len, reverse=True))
    seen: dict[str, list[int]] = {}
    for match in re2.compile(pattern, re2_options()).finditer(encodable(text)):
        if match[0] in values and _is_whole(text, *match.span()):
            seen.setdefault(match[0], []).append(match.start())
    for value, starts in seen.items():
        rare_word = text is source and len(value) > 5 and len(starts) <= _COMMON and value.lower() != "password"
        if rare_word or not value.isalpha():
            yield from (values[value]._replace(start=start, end=start + len(value)) for start in starts)


def _is_whole(text: str, start: int, end: int) -> bool:
    """Not a piece of a longer word or number, an address or a host name."""
    joined_left = local(r"(?:[^\W_]|@|\d[-.,/])$").search(text[max(0, start - 2) : start])
    return not joined_left and not local(r"[^\W_]|@|[-.,/]\d|\.(?:com|org|net)\b").match(text, end)
