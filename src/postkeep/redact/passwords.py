"""Passwords and keys that only their context gives away: `key = value`, a sentence, a table, a subject line.

The plainer a value looks, the more plainly the text has to state it. A dictionary word must stand right where a
password would. Something like `Xk9#mP2$vL` need only stand near.
"""

from collections.abc import Iterator

from postkeep.redact import words
from postkeep.redact.findings import Span
from postkeep.redact.values import Look, look, looks_random, trim
from postkeep.redact.view import BREAK, GAP, Rule, View, linear, local, mentions
from postkeep.redact.wrapping import unwrap, wrapped_end

_INK = r"[^\s\0]"
_QUOTED = r"""(?:"[^"\n]{1,100}"|'[^'\n]{1,100}'|`[^`\n]{1,100}`|[“„][^“”\n]{1,100}[“”]|«[^»\n]{1,100}»|‘[^’\n]{1,100}’)(?!\w)"""
# A bare value ends at white space, or where the next setting of a connection string, query or element begins.
_BARE = rf"(?:(?![;&][A-Za-z][\w ]{{1,30}}=|</[a-zA-Z]|[。，]){_INK})+"
_VALUE = rf"(?:(?P<quoted>{_QUOTED})|{_BARE})"
_SIGN = r"(?:[ \t.]*(?::=|=>|->|→|[:=|])|[ ]+[-–—]+(?=\s)|-(?=\s)|\t|(?<=\w)>(?=\S)|[是为は])"
_CLOSE = r"""(?:_\w{1,20}|\d)?["'*\])]{0,3}(?:[ ]?\([^()\n]{1,40}\))?"""
_WHICH = rf"(?:{GAP}{words.FOR}(?:{GAP}[^\s:=]*[^\s:=.,!?]){{1,6}}?|{GAP}(?:temporaire|provisoire|actuel|temporal|tymczasowe))"
_VERB = rf"(?:{GAP}(?:will|should|has been|{words.FILLER}))?{GAP}(?:{words.IS}|(?:{words.CHANGED}{GAP})?(?P<to>{words.TO}))\b"
_STATED = (
    rf"{_CLOSE}(?:(?P<sign>{_SIGN})|{_WHICH}??(?:{_VERB}(?:{GAP}{words.CHANGED}{GAP}{words.TO}\b)?"
    rf"(?:{GAP}{words.FILLER}\b){{0,2}}(?:[ ]?:)?|[ ]?[:=]))(?P<space>(?:[\s|]|(?<=[\s>])>|\*+(?=\s)){{0,40}}){_VALUE}"
)
_CLAUSE_END = rf"""(?x: ["'”»)*]* (?: [ \t]* (?:\r?\n|$|[|(\t]) | [.,;!](?:\s|$) | [;&]\w | </ | [ ]{{2}} | [ ][-–—/][ ]
    | [ ](?i:and|und|et|y|i|all|but|user\w*|login)\b ))"""
_CANDIDATE = rf"(?<![^\s>|])(?:(?P<quoted>{_QUOTED})|(?=\S{{0,40}}?(?:[\d!#$%&*+=?@^_~]\S|\S[\d#$%&*+@^~]|[a-z][A-Z]|\w-\w+-\w)){_BARE})"
_INTRODUCED = (
    rf"(?:[:=→–—]|\s-|(?:^|\s)(?:{words.IS}|{words.TO}|{words.FILLER}|(?i:use|try|with|enter|type|mit|avec|con)))[\s>*]*$"
)
_NEW_SENTENCE = rf"[.!?][\"')]?\s|(?<!:)\n[ \t>\r]*\n|\n[ \t>]*[\w -]{{1,25}}:"
_NAMES_SOMETHING_ELSE = (
    rf"(?:(\b{words.FOR}(?:{GAP}\S+){{0,2}}{GAP})|\b)(?:{words.USER}|{words.REFERENCE})"
    rf"(?:\.?{GAP}{words.NUMBER})?({GAP}{words.IS})?([ ]?[:=#|])?[.\s>]*$"
    r"|\b(?i:for|on|at|of|from|account|server|host|network|für|konto|pour|sur|compte|para|cuenta|dla|konta|sieci)[\s>]*$"
)
_SAID_FIRST = rf"{_VALUE},?{GAP}(?:{words.IS}|(?i:as|for|als|comme|como|jako|to|[-–—=]|that.s|c.est))(?:{GAP}[^\s.,:]+){{0,4}}?[\s>]*\S{{0,12}}$"
_PAIR = rf"\b{words.USER}[ ]?(?:[/&+,]|and|und|et|y|i)[ ]?(?:\w+ )?$"
_GOES_ON = rf"{GAP}(?:{words.IS}|has|wurde|ha sido|a été|zostało)\b|:\s"
_CELLS = r"[ ]*[|\t][ ]*|[ ]{2,}|[,;]"


def _value(view: View, start: int, end: int) -> tuple[Span, Look]:
    """A value without its punctuation, followed onto the next line if it was wrapped."""
    text = view.text
    if text[end - 1] not in ".,;:\"'”»" and (longer := wrapped_end(text, end, _INK)) > end:
        start, end = trim(text, start, longer)
        return (start, end), look(unwrap(text[start:end])[:200])
    start, end = trim(text, start, end)
    value = text[start:end]
    start, end = start + len(value) - len(value.lstrip()), start + len(value.rstrip())
    return (start, end), look(text[start : min(end, start + 200)].replace(" ", "-"))


def _stated(view: View, start: int, end: int) -> Span | None:
    """The value in `password: X`, `the password for the router is X` or `changed the password to X`."""
    text = view.text
    match = local(_STATED).match(text, end, view.reach(end, 600))
    if not match:
        return None
    first, last = match.end("space"), match.end()
    if mentions(_PAIR, view.before(start, 30)):
        second = local(rf"[ ]*(?:[/,:&]|and|und|et|y|i)[ ]+({_BARE})").match(text, last, view.reach(last, 200))
        first, last = second.span(1) if second else (first, last)
    if groups := local(rf"[a-z]{{4}}(?:{GAP}[a-z]{{4}}){{3}}(?={_CLAUSE_END})").match(text, first):
        if not any(local(words.ABOUT_A_PASSWORD).fullmatch(group) for group in groups[0].split()):
            return groups.span()  # an app password, as Google shows it
    if match["quoted"] is None and text[last - 1] == ":" and look(text[first : last - 1]) is Look.WORD:
        return None  # the next label of an empty form
    span, kind = _value(view, first, last)
    value = text[span[0] : span[1]]
    if kind is Look.OTHER:
        return None
    if kind >= Look.MIXED:
        if local(_GOES_ON).match(text, span[1]) and (match["to"] or local(rf"{GAP}{words.FOR}\b").match(text, end)):
            return None  # it says which password is meant
        return span if not match["to"] or _is_plausible(kind, value) or _is_change(view, start, first) and match["to"] != "in" else None
    if match["to"] == "in" or (match["to"] and not (match["quoted"] or _is_change(view, start, first) or text[start] in "hH")):
        return None
    if kind is Look.NUMBER:
        digits = local(r"(?:[ ]\d{2,4}){1,3}(?!\S*\w)").match(text, span[1])
        return (span[0], digits.end()) if digits else span if len(value) > 3 else None
    if match["quoted"]:
        return span
    if local(words.ABOUT_A_PASSWORD).fullmatch(value.rstrip("!?")) or value.endswith("?"):
        return span if value.lower() == "password" and local(_CLAUSE_END).match(text, span[1]) else None
    if "\n" in match["space"] and not local(r"[ \t\r]*(?:\n|$)").match(text, span[1]):
        return None
    if local(_CLAUSE_END).match(text, span[1]) or value.count("-") >= 2 or text[end : end + 1] == "=":
        return span
    return _phrase(view, start, end, span[0])


def _is_change(view: View, start: int, end: int) -> bool:
    return bool(local(rf"{words.CHANGED}\b").search(view.before(start, 40) + view.text[start:end]))


def _phrase(view: View, start: int, end: int, first: int) -> Span | None:
    """A passphrase of several plain words."""
    phrase = local(rf"[^\W\d_]{{2,15}}(?:{GAP}\w{{2,15}}){{2,9}}?(?=[.,;]|[ \t\r]*(?:\n|$))").match(view.text, first)
    if not phrase:
        return None
    if "phrase" in view.text[start:end].lower():
        return phrase.span()
    plain = all(len(word) > 3 and not local(words.ABOUT_A_PASSWORD).fullmatch(word) for word in phrase[0].split())
    return phrase.span() if plain and phrase[0].islower() and len(phrase[0].split()) > 3 else None


def names_something_else(gap: str) -> bool:
    """Whether the words that lead up to a value call it a user name, an order number or the like."""
    label = linear(_NAMES_SOMETHING_ELSE).search(gap[-60:].encode())
    return label is not None and not (label[1] and (label[2] or label[3]))


def stands_alone(text: str, start: int, end: int) -> bool:
    opening = text[max(0, start - 40) : start].rstrip(" \t>*|\"'")
    return opening[-1:] in ("", "\n") and bool(local(r"""[ \t\r*|"'.]*(?:\n|$)""").match(text, end, end + 40))


def _nearby(view: View, start: int, end: int) -> Iterator[Span]:
    """Values that look like a password, later in the sentence or set off soon after it."""
    text = view.text
    limit = view.reach(end, 1000 if start < view.body else 240)
    for match in local(_CANDIDATE).finditer(text, end, view.reach(limit, 100)):
        if match.start() >= limit:
            return
        span, kind = _value(view, *match.span())
        if kind is Look.OTHER or span[1] - span[0] < 5:
            continue
        gap = text[end : match.start()]
        set_off = mentions(_INTRODUCED, gap[-30:])
        sentences = len(local(_NEW_SENTENCE).findall(gap))
        near = sentences == 0 and len(gap) < 120
        next_to = not gap.strip(" ,>\r\n")
        if kind is Look.STRONG:
            found = near or stands_alone(text, *span) or (set_off and (sentences <= 2 or start < view.body))
        elif kind is Look.MIXED:
            alone = stands_alone(text, *span) and (sentences <= 1 or start < view.body)
            found = next_to or alone or (set_off and sentences <= 1 and len(gap) < 120 and _lower_and_digit(match[0]))
        elif kind is Look.NUMBER:
            found = next_to and "\n" not in gap
        else:
            several = text.count("-", *span) >= 2 and (gap.rstrip(" >\r\n").endswith(":") or stands_alone(text, *span))
            found = near and (several or (bool(match["quoted"]) and next_to))
        if found and not names_something_else(gap) and not local(_GOES_ON).match(text, span[1]):
            yield span
            return


def _lower_and_digit(value: str) -> bool:
    return bool(local(r"[a-z].*[\d!#$%*@]|\d.*[a-z]").search(value))


def _is_plausible(kind: Look, value: str) -> bool:
    return kind is Look.STRONG or (kind is Look.MIXED and _lower_and_digit(value))


def _said_first(view: View, start: int) -> Span | None:
    """The value in `use X as your password`."""
    window = view.before(start, 100)
    offset = start - len(window)
    for candidate in local(_CANDIDATE).finditer(window):
        if match := local(_SAID_FIRST).match(window, candidate.start()):
            span, kind = _value(view, offset + match.start(), offset + candidate.end())
            if _is_plausible(kind, candidate[0]) and not names_something_else(window[: match.start()]):
                return span
    return None


def _column(view: View, start: int, end: int) -> Iterator[Span]:
    """The cells below a table's heading."""
    text = view.text
    left = view.before(start, 200).rpartition("\n")[2].lstrip("> |")
    right = local(rf"[ ]*(?:(?:{_CELLS})[^\n\0]{{0,200}})?\r?(?=\n)").match(text, end)
    if not right or not local(_CELLS).search(left + right[0].rstrip()) or ":" in left + right[0]:
        return
    column, width = len(local(_CELLS).findall(left)), len(local(_CELLS).split((left + "x" + right[0]).strip("| \r")))
    position = right.end()
    for _ in range(1000):
        row = local(rf"{BREAK}[| ]*([^\n\0]{{1,400}})").match(text, position)
        cells = local(_CELLS).split(row[1].rstrip("| \r")) if row else []
        if not row or len(cells) != width or column >= width or local(words.PASSWORD + r"\b").search(row[1]):
            return
        cell, position = cells[column], row.end()
        if " " not in cell and look(cell) >= (Look.WORD if local("[|\t]").search(row[1]) else Look.MIXED):
            if not local(words.ABOUT_A_PASSWORD).fullmatch(cell):
                at = text.index(cell, row.start(1) + sum(map(len, cells[:column])))
                yield at, at + len(cell)


def _in_subject(view: View) -> Iterator[Span]:
    """A password that is the subject, or that the body says is there."""
    pointed_at = local(rf"\b{words.SUBJECT}\b(?!:)").search(view.after(view.body, 600))
    for match in local(_CANDIDATE).finditer(view.text, 0, min(view.body, 300)):
        span = trim(view.text, *match.span())
        kind = look(view.text[span[0] : span[1]])
        whole = local(r"(?:\w{2,3}: )*\S+\s*").fullmatch(view.text, 0, view.body)
        if (_is_plausible(kind, match[0]) and (pointed_at or whole)) or (kind is Look.NUMBER and pointed_at and whole):
            yield span


def _passwords(view: View) -> Iterator[Span]:
    text = view.text
    done, mentioned = 0, False
    for start, end in view.spans(f"{words.NOT_A_PASSWORD}|{words.PASSWORD}"):
        if start < done or local(r"[a-z]|\d\d|[./]\w|-[a-z]").match(text, end):
            continue
        if local(words.NOT_A_PASSWORD).fullmatch(text, start, end):
            continue
        mentioned = True
        found = list(_column(view, start, end))
        if not found:
            span = _stated(view, start, end) or _said_first(view, start)
            found = [span] if span else list(_nearby(view, start, end))
        yield from found
        done = found[0][1] if found and found[0][0] - end < 12 else done
    if mentioned and view.body:
        yield from _in_subject(view)


_LABEL = rf"{words.PASSWORD_LABEL}[\"']?[ ]?[:=]"


def _labelled(view: View) -> Iterator[Span]:
    """`pass: X` and `credentials: kim / X`. These labels have other meanings, so a plain word needs a user beside it."""
    for start, end in view.spans(_LABEL):
        if local(rf"{words.NOT_A_PASSWORD}\W*$").search(view.before(end, 30)):
            continue
        match = local(rf"[ \t]*(?:[\w.@-]+(?: / |/|:))?({_QUOTED}|{_BARE})").match(view.text, end, view.reach(end, 300))
        if match:
            span, kind = _value(view, *match.span(1))
            login = local(rf"\b{words.USER}[ ]?[:=]").search(view.before(start, 80))
            if kind >= Look.MIXED or (kind and login and local(_CLAUSE_END).match(view.text, span[1])):
                yield span


_LOGIN_PAIR = rf"\b(?:{words.USER}|(?i:credentials|zugangsdaten|zugang|credenciales))(?:[ ]?:|[ ]{words.IS}|[ ](?i:with|as|mit))[ ]+[\w.@-]+[ ]/[ ]"
_COMMAND = (
    r"\b(?:curl\b[^\n]{0,200}? (?:-u|--user)[ =]?[\"']?[^\s:]+:|mysql\w*\b[^\n]{0,100}? -p|sshpass -p ?"
    r"|(?:docker|az|podman) login\b[^\n]{0,100}? -p |(?i:identified by) ['\"])"
)


def _following(pattern: str, least: Look, name: str) -> Rule:
    def find(view: View) -> Iterator[Span]:
        for _, end in view.spans(pattern):
            end -= view.text[end - 1] in "'\""
            if match := local(_VALUE).match(view.text, end, view.reach(end, 300)):
                span, kind = _value(view, *match.span())
                if kind >= least:
                    yield span

    return Rule(name, "password", pattern, find)


_KEY_ALPHABET = r"[A-Za-z0-9+/=_.~%:!#$*-]"


def _keys(view: View) -> Iterator[Span]:
    """Keys and tokens of no known format, after a word that calls them so."""
    text = view.text
    done = 0
    for start, end in view.spans(words.KEY):
        if start < done or local(r"[a-z]|[./]\w").match(text, end):
            continue
        limit = view.reach(end, 600 if start < view.body else 120)
        for match in local(rf"[A-Za-z0-9+/_]{_KEY_ALPHABET}*").finditer(text, end, limit):
            gap = text[end : match.start()]
            direct = local(rf"""{_CLOSE}(?:{_SIGN}|{GAP}{words.IS}:?)[\s>"'`]*""").fullmatch(gap)
            if match.end() - match.start() < 8 and not (direct or text[match.end() : match.end() + 1] in "\r\n"):
                continue
            line = local(f"{_KEY_ALPHABET}*").match(text, match.start())
            assert line
            span = trim(text, match.start(), wrapped_end(text, line.end(), _KEY_ALPHABET))
            value = unwrap(text[span[0] : min(span[1], span[0] + 200)])
            if look(value) < Look.MIXED or len(value) < (8 if direct else 20):
                continue
            set_off = mentions(_INTRODUCED, gap[-30:]) or stands_alone(text, *span) or not gap.strip()
            if direct or (set_off and looks_random(value) and not names_something_else(gap)):
                done = span[1]
                yield span
                break


RULES = (
    Rule("stated_password", "password", words.PASSWORD, _passwords),
    Rule("labelled_password", "password", _LABEL, _labelled),
    _following(_LOGIN_PAIR, Look.MIXED, "login_pair"),
    _following(_COMMAND, Look.WORD, "command_line_password"),
    Rule("stated_key", "token", words.KEY, _keys),
)
