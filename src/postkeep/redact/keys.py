"""Private keys in armour (RFC 7468, RFC 9580 section 6.2, PuTTY's files), whole or with either end missing."""

from collections.abc import Iterator
from functools import cache

from postkeep.redact.findings import Span
from postkeep.redact.view import GAP, Rule, View, local
from postkeep.redact.wrapping import breakable, unwrap, wrapped_end

_BASE64 = "[A-Za-z0-9+/=]"
_KIND = "[A-Z0-9]{0,20}(?:PRIVATE|SECRET|Static)(?:KEY|key)(?:BLOCK|V1)?"
_BETWEEN = r"""(?:[\s>|"',]|\\[rn]|<br ?/?>){0,40}+"""  # lines may be quoted, or sit in a JSON string
_HEADERS = rf"(?:{_BETWEEN}(?:Proc-Type|DEK-Info|Version|Comment|Charset): [^\n\\]{{0,200}}){{0,6}}"
_LINES = rf"(?:{_BETWEEN}{_BASE64}{{20,}}+)++"
_LONGEST = 20_000  # an armoured PGP key with several subkeys


@cache
def _marker(word: str) -> str:
    spaced = _KIND.replace("[A-Z0-9]", "[A-Za-z0-9 ]").replace(")(", ") ?(")
    return rf"[-–—]*(?:{GAP})?{breakable(f'{word}{spaced}')}(?: ?[-–—]+)?"


def _armoured(view: View) -> Iterator[Span]:
    text = view.text
    done, opening = 0, None
    for start, end in view.spans(_marker("(?:BEGIN|END)")):
        start = end - len(text[start:end].lstrip("> \t\r\n"))
        if unwrap(text[start:end]).lstrip("-–—").startswith("BEGIN"):
            opening = start
            if body := local(_HEADERS + _LINES).match(text, end):
                yield start, wrapped_end(text, body.end(), _BASE64)
        elif opening is not None and start - opening < _LONGEST:
            if local(f"{_BASE64}{{16}}").search(text, opening, start):
                yield opening, end
            opening = None
        elif lines := local(rf"[\s>]*(?:{_BASE64}{{1,19}}[\s>]+){{0,2}}{_LINES}").match(text[done:start][::-1]):
            yield start - lines.end(), end
        done = end


def _putty(view: View) -> Iterator[Span]:
    for _, end in view.spans(rf"Private-Lines: ?\d+{GAP}"):
        if body := local(_LINES).match(view.text, end):
            yield end, wrapped_end(view.text, body.end(), _BASE64)


RULES = (
    Rule("armoured_key", "private_key", f"(?:BEGIN|END)(?:OpenVPN)?{_KIND}", _armoured, squeezed=True),
    Rule("putty_key", "private_key", "Private-Lines:", _putty),
)
