"""Providers' tokens, by shape alone: no checksum is asked, since a mistyped or shortened token is still a leak."""

from collections.abc import Iterator
from functools import cache

from postkeep.redact import formats
from postkeep.redact.findings import Span
from postkeep.redact.values import looks_random
from postkeep.redact.view import BREAK, Rule, View, linear, local
from postkeep.redact.wrapping import FRESH_LINE, breakable, unwrap, wrapped_end


@cache
class _Format:
    def __init__(self, shape: str) -> None:
        self.weak = shape.startswith(r"\b")
        lead, _, self.shape = shape.removeprefix(r"\b").rpartition("‖")
        stem, _, count = self.shape.rpartition("{")
        self.alphabet = stem[stem.rindex("[") :]
        self.fixed = "," not in count
        length = int(count.rstrip(",}"))
        least = f"{stem}{{{max(min(length, 16), length * 2 // 3)}}}"
        boundary = r"(?:^|[^A-Za-z0-9]|%[0-9A-F]{2}|\\n)" if self.weak else ""
        self.pattern = linear(f"{boundary}{breakable(lead)}({breakable(least)})")

    def find(self, view: View) -> Iterator[Span]:
        text = view.text
        position = 0
        for first, last in view.regions:
            data = text[first:last].encode("ascii", "replace")  # a byte a character, so offsets agree
            while match := self.pattern.search(data, max(0, position - first)):
                start, least = first + match.start(1), first + match.end(1)
                first_line = local(r"[\s>]*(\S*)").match(text, start, least)
                assert first_line
                start, position = first_line.span(1)
                if self._is_token(text, start, least, wrapped=position < least):
                    position = self._end(text, start, least)
                    yield start, start + len(text[start:position].rstrip("."))

    def _is_token(self, text: str, start: int, end: int, *, wrapped: bool) -> bool:
        """Words can fit a shape by chance: after a short prefix, or where several lines are read as one."""
        if not self.weak and not wrapped:
            return True
        rest = local(f"{self.alphabet}{{0,40}}").match(text, end)
        value = unwrap(text[start:end]) + (rest[0] if rest else "")
        if self.weak and wrapped:
            goes_on = not local(FRESH_LINE).match(text, end - len(text[start:end].split()[-1].lstrip(">")))
            return looks_random(value) and (goes_on or bool(linear(self.shape).match(value)))
        return looks_random(value) or bool(local(r"\d|[a-z][A-Z]{2}").search(value[4:]))

    def _end(self, text: str, start: int, end: int) -> int:
        line = local(f"{self.alphabet}*").match(text, end)
        assert line
        end = line.end()
        whole = linear(self.shape)
        if self.fixed and whole.match(unwrap(text[start:end])):
            return end
        piece = local(f"{BREAK}{self.alphabet}+").match(text, end)
        if piece and self.fixed and whole.fullmatch(unwrap(text[start : piece.end()])):
            return piece.end()  # even what reads as a word belongs to the token, if it is just what was missing
        return wrapped_end(text, end, self.alphabet)


def _trigger(shape: str) -> str:
    """The first telling characters of a shape. Long counts would multiply the states of the set that holds them all."""
    head, _, rest = shape.partition("{")
    count = rest.partition("}")[0].partition(",")[0]
    return f"{head}{{{min(int(count), 8 if head.endswith(formats.H) else 2)}}}"


def _rule(name: str, category: str, shape: str) -> Rule:
    trigger = formats.TRIGGERS.get(name) or _trigger(shape.removeprefix(r"\b").replace("‖", ""))
    return Rule(name, category, trigger, lambda view: _Format(shape).find(view), squeezed=True)


RULES = (
    *(_rule(name, "private_key", shape) for name, shape in formats.PRIVATE_KEYS.items()),
    *(_rule(name, "token", shape) for name, shape in formats.TOKENS.items()),
)
