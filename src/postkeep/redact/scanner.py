"""One pass of a set of rules over a text.

All triggers are looked for at once, in two RE2 sets, and only the rules whose trigger occurs are run. Rules see the
text without invisible characters, and with placeholders walled off, so that none is ever scanned or hidden again.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import re2

from postkeep.errors import ScannerError
from postkeep.redact.findings import PLACEHOLDER, Edited, Finding, Span
from postkeep.redact.repeats import repeats
from postkeep.redact.view import SQUEEZED_OUT, WALL, Rule, View, local, mentions, re2_options

_INVISIBLE = (
    "[\u00ad\u0300-\u036f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff]+|</?(?:b|i|u|em|strong|span|wbr|font|code|tt) ?/?>"
)
_LOOKALIKE = "[\u2000-\u200a\u202f\u205f\u3000\u2010-\u2012\u2212\u2028\u2029\uff01-\uff0b\uff0d-\uff5e]"
_DISGUISE = rf"{_INVISIBLE}|{_LOOKALIKE}|\[redacted:"


def _plain(character: str) -> str:
    if character >= "\uff01":
        return chr(ord(character) - 0xFEE0)  # full-width ASCII
    return "\n" if character in "\u2028\u2029" else " " if character.isspace() else "-"


@cache
def _compile(triggers: tuple[str, ...]) -> Any:
    """An RE2 set whose last pattern always matches, since a set that gave up answers just as if nothing had."""
    patterns = re2.Set.SearchSet(re2_options())
    for trigger in (*triggers, r"\z"):
        patterns.Add(trigger)
    patterns.Compile()
    return patterns


def wall_off(text: str, categories: frozenset[str]) -> str:
    """Blank the placeholders. One that names no known category is only text, and could hold anything."""
    return PLACEHOLDER.sub(lambda match: WALL * len(match[0]) if match[1] in categories else match[0], text)


def between_walls(text: str, start: int, end: int) -> Iterator[Span]:
    """The parts of a span that lie outside placeholders."""
    if text.find(WALL, start, end) < 0:
        yield start, end
    else:
        parts = local(rf"[^{WALL}\s](?:[^{WALL}]*[^{WALL}\s])?").finditer(text, start, end)
        yield from (part.span() for part in parts if any(map(str.isalnum, part[0])))


def comparable(value: str) -> str:
    """A value as the owner's list of allowed ones is compared with it."""
    return local(r"[\s>-]+").sub("", value)


class Scanner:
    def __init__(self, rules: tuple[Rule, ...], categories: frozenset[str], allowed: frozenset[str]) -> None:
        self._rules = rules
        self._categories = categories
        self._allowed = allowed
        self._always = [number for number, rule in enumerate(rules) if not rule.trigger]
        self._plain = [number for number, rule in enumerate(rules) if rule.trigger and not rule.squeezed]
        self._squeezed = [number for number, rule in enumerate(rules) if rule.squeezed]
        self._plain_set = _compile((*(rules[number].trigger for number in self._plain), _DISGUISE))
        self._squeezed_set = _compile(tuple(rules[number].trigger for number in self._squeezed))

    def scan(self, text: str, body: int = 0) -> list[Finding]:
        """Findings in the order of the rules, not merged. `text[:body]` is a subject."""
        text = text.replace("\xa0", " ")
        try:
            data = text.encode()
        except UnicodeEncodeError:  # a lone surrogate
            data = text.encode(errors="replace")
            text = data.decode()
        plain = self._plain_set.Match(data)
        visible = None
        if plain and len(self._plain) in plain:
            visible = self._undisguised(text)
            text, data, body = visible.text, visible.text.encode(), visible.forward(body)
            plain = self._plain_set.Match(data)
        squeezed = self._squeezed_set.Match(data.translate(None, SQUEEZED_OUT))
        if not plain or not squeezed:
            raise ScannerError("the built-in scanner ran out of memory")
        if len(plain) == len(squeezed) == 1 and not self._always:
            return []
        triggered = [self._plain[hit] for hit in plain if hit < len(self._plain)]
        triggered += [self._squeezed[hit] for hit in squeezed if hit < len(self._squeezed)]
        findings = self._run(sorted(triggered + self._always), View(text, data, body))
        if visible:
            return [Finding(*visible.back(start, end), category, rule) for start, end, category, rule in findings]
        return findings

    def _undisguised(self, text: str) -> Edited:
        text = wall_off(text, self._categories)
        if not text.isascii() and mentions(_LOOKALIKE, text):
            text = local(_LOOKALIKE).sub(lambda match: _plain(match[0]), text)
        return Edited(text, ((*span, "") for span in View(text, text.encode(), 0).spans(_INVISIBLE)))

    def _run(self, numbers: list[int], view: View) -> list[Finding]:
        findings = []
        for number in numbers:
            rule = self._rules[number]
            for span in rule.find(view):
                for start, end in between_walls(view.text, *span):
                    if start < end and not (self._allowed and comparable(view.text[start:end]) in self._allowed):
                        findings.append(Finding(start, end, rule.category, rule.name))
        return [*findings, *repeats(view.text, findings, view.text)] if findings else findings
