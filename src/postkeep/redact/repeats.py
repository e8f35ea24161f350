"""A value that was found once is hidden wherever else it stands in the same message."""

from collections.abc import Iterable, Iterator

from postkeep.redact.findings import Finding
from postkeep.redact.view import local

_RUN = r"[^\W_]+"
_LONGEST = 200
_COMMON = 3  # a plain word that recurs more often is the message's topic, and hiding it would give the password away


def repeats(source: str, findings: Iterable[Finding], text: str) -> Iterator[Finding]:
    """Where the values of findings in `source` stand in `text` as words of their own."""
    values: dict[str, Finding] = {}
    for finding in findings:
        if 4 <= finding.end - finding.start <= _LONGEST:
            values.setdefault(source[finding.start : finding.end], finding)
    # One pass over the words of the text keeps this linear, however many values there are.
    places: dict[str, set[tuple[int, int]]] = {}
    for value in values:
        if run := local(_RUN).search(value):
            places.setdefault(run[0], set()).add((run.start(), len(value)))
    if not places or (len(values) < 20 and all(text.count(value) <= (text is source) for value in values)):
        return
    seen: dict[str, list[int]] = {}
    for run in local(_RUN).finditer(text):
        for lead, length in places.get(run[0], ()):
            start = run.start() - lead
            if (value := text[start : start + length]) in values and _is_whole(text, start, start + length):
                seen.setdefault(value, []).append(start)
    for value, starts in sorted(seen.items()):
        if not value.isalpha() or (
            text is source and len(value) > 5 and len(starts) <= _COMMON and value.lower() != "password"
        ):
            yield from (values[value]._replace(start=start, end=start + len(value)) for start in starts)


def _is_whole(text: str, start: int, end: int) -> bool:
    """Not a piece of a longer word or number, an address or a host name."""
    joined_left = local(r"(?:@|\d[-.,/])$").search(text[max(0, start - 2) : start])
    return not joined_left and not local(r"[^\W_]|@|[-.,/]\d|\.(?:com|org|net)\b").match(text, end)
