"""Credentials as technical mail writes them: short labels, user and password pairs, command lines, unprefixed keys."""

from collections.abc import Iterator

from postkeep.redact import context, words
from postkeep.redact.context import LABEL_END, SIGN, VALUE, value_at
from postkeep.redact.findings import Span
from postkeep.redact.values import Look, look, looks_random, trim
from postkeep.redact.view import GAP, Rule, View, local, matching, mentions
from postkeep.redact.wrapping import unwrap, wrapped_end

_LABEL = rf"{words.PASSWORD_LABEL}[\"']?(?:[ ]?[:=|]|[ ]is\b)"
_LOGIN_PAIR = (
    rf"\b(?:{words.USER}|(?i:credentials|creds|zugangsdaten|zugang|identifiants|credenciales|logowania))"
    rf"(?:[ ]?:|{GAP}(?:{words.IS}|{words.WITH}|as))[\s>]+[\w.@-]+{GAP}/{GAP}"
)
_COMMAND = (
    r"""\b(?:curl\b[^\n]*? (?:-u|--user)[ =]?["']?[^\s:]+:|mysql\w* [^\n]*?-p|sshpass -p ?"""
    r"""|(?:docker|az|podman) login\b[^\n]*? -p |(?i:identified by) ['"])"""
)
_KEY = r"[A-Za-z0-9+/=_.~%:!#$*@-]"


def _labelled(view: View) -> Iterator[Span]:
    """`pass: X` and `credentials: kim:X`. These labels have other meanings, so a plain word needs a user beside it."""
    for start, end in view.spans(_LABEL):
        match = local(rf"[ \t]*(?:[\w.@-]+(?: / |/|:))?({VALUE})").match(view.text, end, view.reach(end, 300))
        if not match or mentions(rf"{words.NOT_A_PASSWORD}(?:\W*| is)$", view.before(end, 30)):
            continue
        span, kind = value_at(view, *match.span(1))
        login = mentions(rf"\b{words.USER}[ ]?[:=|]", view.before(start, 80))
        if kind >= Look.MIXED or (kind and login and context.ends_clause(view.text, span[1])):
            yield span


def _following(name: str, trigger: str, pattern: str, least: Look) -> Rule:
    def find(view: View) -> Iterator[Span]:
        for _, end in view.spans(pattern):
            end -= view.text[end - 1] in "'\""
            if match := local(VALUE).match(view.text, end, view.reach(end, 300)):
                span, kind = value_at(view, *match.span())
                if kind >= least:
                    yield span

    return Rule(name, "password", trigger, find)


def _keys(view: View) -> Iterator[Span]:
    """Keys and tokens of no known format, after a word that calls them so."""
    done = 0
    for start, end in view.spans(words.KEY):
        if start < done or local(r"[a-z]|[./]\w").match(view.text, end):
            continue
        if span := _key_after(view, end, 600 if start < view.body else 140):
            done = span[1]
            yield span


def _key_after(view: View, end: int, reach: int) -> Span | None:
    text = view.text
    limit = view.reach(end, reach)
    run = local(rf"[A-Za-z0-9+/_](?:{_KEY}{{7,}}|{_KEY}*(?=\r?\n))")
    for match in run.finditer(text, end, view.reach(limit, 300)):
        if match.start() >= limit:
            break
        gap = text[end : match.start()]
        direct = local(rf"""{LABEL_END}(?:{SIGN}|{GAP}{words.IS}:?)[\s>"'`]*""").fullmatch(gap)
        span = trim(text, match.start(), wrapped_end(text, match.end(), _KEY, lines=8))
        value = unwrap(text[span[0] : span[1]])[:200]
        if len(value) < (8 if direct else 16) or look(value) < Look.MIXED:
            continue
        presented = not gap.strip() or context.stands_alone(text, *span) or context.sets_off(gap)
        if direct or (presented and looks_random(value) and not context.names_something_else(gap)):
            rest = local(f"{_KEY}*").match(text, match.end())  # of a key that is longer than the window
            assert rest
            return trim(text, span[0], wrapped_end(text, rest.end(), _KEY))
    return None


_PAIR_HINT = r"\w[\s>]+/[\s>]+(?:[A-Za-z]+[-\d!#$%&*@^_+]|\d+[A-Za-z!#$%&*@]|[A-Za-z]*[a-z][A-Z])"

RULES = (
    Rule("labelled_password", "password", _LABEL, _labelled),
    _following("login_pair", _PAIR_HINT, _LOGIN_PAIR, Look.MIXED),
    _following("command_line_password", "curl |mysql|sshpass| login -|(?i:identified by) ['\"]", _COMMAND, Look.WORD),
    matching("oracle_password", "password", r"oracle:(?:thin|oci):\w+/(?P<secret>[^\s@]+)@"),
    Rule("stated_key", "token", words.KEY, _keys),
)
