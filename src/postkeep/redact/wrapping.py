"""Following a value across the line breaks that a mail client put into it."""

import re
import sys

from postkeep.redact.view import BREAK, local

_WORD = r"(?:[^\W\d_A-Z]{1,19}|[A-ZÀ-ÞĄ-Ż][^\W\d_A-Z]{0,19}|[A-Z]{1,12})"
# How a line of its own begins: words, a label, a list mark, a count, a date, a rule, a link or another script.
FRESH_LINE = rf"""(?x:
    [("'*_\[<]{{0,2}} {_WORD} (?:[-_'’./]{_WORD}){{0,5}} [.,;:!?)"'*_\]>]{{0,3}} (?!\S)
  | [A-Za-z][A-Za-z_.-]{{1,40}} \d? [ ]? (?: :\s | =[^\s=] | =[ ]\S )
  | [^\x00-\u024f] | \d{{1,3}} [ ] [^\W\d]{{2}}
  | </?[A-Za-z]{{1,6}}[ >] | \+?\(?\d{{1,3}}[-.) ]+\d{{3}}[-. ]\d{{3}}
  | \d{{1,2}} [.)] [ \t]+ \S | \d{{1,4}} [-./:] \d\d [-./:\s]
  | [^\w\s]{{1,80}} [ ] \S | [-_=*~]{{2}} [-_=*~\s] | \W{{0,2}} (?:https?://|www\.|mailto:)
  | \W? [\w.+-]{{1,64}} @ [\w-]{{1,64}} \. [a-z]{{2}}
)"""


def wrapped_end(text: str, end: int, alphabet: str, lines: int = sys.maxsize) -> int:
    """Where a value ends that reaches `end`: on a later line, while those go on with something that is not prose."""
    rest = local(f"(?>{BREAK})({alphabet}+)")
    for _ in range(lines):
        piece = rest.match(text, end)
        if not piece or local(FRESH_LINE).match(text, piece.start(1)) or not local(r"\w|^={1,2}$").search(piece[1]):
            break
        end = piece.end()
    return end


def unwrap(value: str) -> str:
    return local(r"[\s>]+").sub("", value)


def breakable(shape: str) -> str:
    """The same pattern, allowing line breaks before each of its characters. It may use no flags and no named groups."""

    def loosen(part: re.Match[str]) -> str:
        return rf"(?:(?:{BREAK})*{part[1]})" if part[1] else part[0]

    return local(r"\(\?:|\{[\d,]+\}|\\b|[()|?*+]|(\[[^\]]+\]|\\.|.)").sub(loosen, shape)
