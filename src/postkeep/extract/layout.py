"""Text with layout marks in it, to lines.

The marks are control characters, so that white space can be collapsed over a whole document at once. Should a document
bring such characters itself, they can break a line and do nothing worse.
"""

import re

from postkeep.extract.charsets import visible

LINE = "\x01"  # a block starts or ends: a new line, unless the line is empty
PARAGRAPH = "\x02"  # the same, with a blank line
BREAK = "\x03"  # a new line in any case
CELL = "\x04"
QUOTE, UNQUOTE = "\x05", "\x06"
SPACE = "\x07"  # a space that does not collapse
_LINK, _UNLINK = "\x0e", "\x0f"
BLANK = " \t\r\n\xa0" + LINE + PARAGRAPH + BREAK + CELL + SPACE

_MAX_QUOTE_MARKS = 30
_BREAKS = re.compile("[\x01-\x06]")
_GAP = re.compile("([\x01-\x06][\x01-\x07 ]*+)")
_LINK_WITHIN_WORD = re.compile("\x0e([^\x0e\x0f]*+)\x0f((?:[^\\s\x01-\x0f]{0,500}\\w)?)")
_SPACES = re.compile("  +")
_BLANK_LINES = re.compile("\n(?: *+\n){2,}")


def link(target: str) -> str:
    return _LINK + target + _UNLINK


def has_break(text: str) -> bool:
    return _BREAKS.search(text) is not None


def render(marked: str) -> str:
    marked = marked.replace("\xa0", SPACE).replace("\n", " ").replace("\t", " ").replace("\r", " ").replace("\f", " ")
    marked = _SPACES.sub(" ", marked)
    if _LINK in marked:
        marked = _LINK_WITHIN_WORD.sub(lambda found: f"{found[2]} <{found[1]}>", marked)
    pieces = _GAP.split(LINE + marked.rstrip(BLANK + QUOTE + UNQUOTE))
    depth = 0
    for index in range(1, len(pieces), 2):
        gap = pieces[index]
        known = _KNOWN_GAPS.get((gap, depth))
        if known is None:
            known = _separator(gap, depth)
            if len(gap) < 24 and len(_KNOWN_GAPS) < 20_000:
                _KNOWN_GAPS[gap, depth] = known
        pieces[index], depth = known
    text = visible("".join(pieces).replace(SPACE, " ").replace(" \n", "\n"))
    if not text.isascii():  # lines of invisible padding have just become blank
        text = _BLANK_LINES.sub("\n\n", text)
    return text.rstrip().lstrip("\n")


_KNOWN_GAPS: dict[tuple[str, int], tuple[str, int]] = {}


def _separator(gap: str, depth: int) -> tuple[str, int]:
    """What a run of marks between two pieces of text comes to, and the quote depth after it."""
    if not gap.strip(CELL + SPACE + " "):
        return " | ", depth
    before = lowest = depth
    blank = PARAGRAPH in gap
    at_line_start = False
    for mark in gap:
        if mark == QUOTE:
            depth += 1
        elif mark == UNQUOTE:
            depth = max(0, depth - 1)
            lowest = min(lowest, depth)
        blank = blank or (mark == BREAK and at_line_start)
        if mark != " " and mark != CELL:
            at_line_start = True
    indent = gap[len(gap.rstrip(SPACE + " ")) :].lstrip(" ")
    blank = blank or SPACE in gap.rstrip(SPACE + " ").lstrip(CELL + SPACE + " ")
    blank = blank or depth < before  # or an answer would look like the wrapped end of a quoted line
    blank_line = "\n" + ">" * min(lowest, _MAX_QUOTE_MARKS) if blank else ""
    prefix = ">" * min(depth, _MAX_QUOTE_MARKS) + " " if depth else ""
    return f"{blank_line}\n{prefix}{indent[:80]}", depth
