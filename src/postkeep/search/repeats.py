"""Which of a message's quotations a reader of its thread has not met before.

Text is compared by runs of three words, since each reply wraps and marks its quotations anew.
"""

import re
from collections.abc import Iterator

from postkeep.search.passages import quoted_messages

_COMPARED = 200_000  # characters of a message; what lies beyond counts as not met
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W_]+")
# What a client adds when it quotes: spelled-out links and pictures, and the first half of a wrapped attribution.
_ADDED = re.compile(
    r"<(?:https?|mailto|tel):[^\s>]*+>?|\[(?:cid|image):[^\]\n]{0,200}\]|https?://\S+"
    r"|^(?=.{0,200}$)(?=.*\d[:.]\d\d).*<(?:\S*@\S*>)?\s*$"
)
_BLANK_LINES = re.compile(r"\n(?:[ \t>]*+\n)++")


class Met:
    """All that a reader has met so far."""

    def __init__(self) -> None:
        self._runs: set[tuple[str, ...]] = set()
        self._short_lines: set[tuple[str, ...]] = set()

    def add(self, text: str) -> None:
        lines = list(map(_words, text[:_COMPARED].splitlines()))
        self._short_lines.update(line for line in lines if len(line) < 3)
        every = tuple(word for line in lines for word in line)
        for length in (1, 2, 3):
            self._runs.update(_runs(every, length))

    def new_quotations(self, text: str, cut: int) -> str:
        """The paragraphs after `cut` that quote something new, under the lines that say whose they are."""
        kept, last_end = [], cut
        for start, end in quoted_messages(text, cut):
            if new := [each.strip("\n") for each in _BLANK_LINES.split(text[start:end]) if self._is_new(each)]:
                introduction = _BLANK_LINES.split(text[last_end:start].strip("\n"))[-1]
                kept.append("\n".join([introduction, "\n\n".join(new)]).strip("\n"))
            last_end = end
        return "\n\n".join(kept)

    def _is_new(self, paragraph: str) -> bool:
        lines = list(filter(None, map(_words, paragraph.splitlines())))
        if sum(map(len, lines)) < 3:
            return not self._short_lines.issuperset(lines)
        return not all(self._runs.issuperset(_runs(line, min(3, len(line)))) for line in lines)


def _words(line: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(_ADDED.sub(" ", line).casefold()))


def _runs(words: tuple[str, ...], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(length)), strict=False)
