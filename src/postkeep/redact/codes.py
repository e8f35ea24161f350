"""One-time codes, PINs, recovery codes and seed phrases. Postal, error, discount and booking codes stay."""

import re
from collections.abc import Iterator

from postkeep.redact import words
from postkeep.redact.findings import Span
from postkeep.redact.passwords import names_something_else, stands_alone
from postkeep.redact.view import BREAK, GAP, Rule, View, any_of, local, mentions

_OPENS = r"(?<![\w$€£#+/@.=&%-])(?<!\d[:,])(?<!\d[ )])(?<!\d\) )"
_CLOSES = r"(?![\w/%@€]|[-.,:=]\w)"
_DIGITS = rf"\d{{3,4}}(?:[ -]|{BREAK})\d{{3,4}}(?: \d{{3}})?|\d(?:(?:[ \t-]| \| )\d){{3,7}}|\d\d(?:[ -]\d\d){{2,3}}|\d{{1,5}}{BREAK}\d{{1,5}}(?<=\d\d)|(?:[A-Z]{{1,2}}-)?\d{{4,10}}"
_LETTERS = rf"[A-Z0-9]{{3,6}}(?:-[A-Z0-9]{{3,6}}){{1,5}}|[A-Z0-9]{{2,6}}{BREAK}(?=[A-Z]*\d)[A-Z0-9]{{2,6}}|[A-Z0-9]{{5,12}}|(?=[A-Za-z-]{{0,9}}\d)[A-Za-z0-9]{{3,12}}(?:-[a-z0-9]{{3,6}}){{0,3}}"
_CODE = rf"{_OPENS}(?:(?P<digits>{_DIGITS})|{_LETTERS}){_CLOSES}"
_NOT_A_CODE = r"(?i)\d{3}-\d{4}|(?:19|20)\d\d-(?:19|20)\d\d|\d+(?:st|nd|rd|th|[ap]m|min|h|[kmg]hz)|\d+-[a-z]+"
_UNIT = r"(?i)[ ]?(?:sec|sek|seg|min|hour|day|eur|usd|pln|zł|dollar|€|[kmg]?hz|[km]?b\b|users|times)"
_SET_OFF = rf"(?:[:=→–—|#\t是为は]|\s-|(?:^|\s)(?:{words.IS}|{words.TO}))[\s>*\"'«„“(\[]*$"
_PIN = r"\b(?:PIN|[ms]?TAN|NIP secreto)s?\b|(?i:\b(?:your|my|the|new|dein|deine|ihre|votre|tu|su|twój|sim) pin\b|\bpin ?(?:[:#=]|is\b))"
_NAMED = f"{words.ONE_TIME_CODE}|{_PIN}"
_OTHER_KIND = any_of(r"""
    zip, postal, post, area, country, dial\w*, error, exit, return, status, response, fault, source, sample, example, promo\w*,
    discount, coupon, voucher, offer, gift, referral, booking, reservation, product, item, tracking, order, sort, bank, swift,
    tax, cost, company, billing, project, customer, course, bar, qr, dress, color, colour, tariff, revenue, civil, penal,
    fehler, rabatt, gutschein, buchungs, aktions, quell, erreur, réduction, réservation, suivi, client, descuento, reserva,
    seguimiento, pedido, pocztowy, błędu, rabatowy, promocyjny, rezerwacji, produktu, źródłowy, zamówienia, kreskowy
""")
_TRADE = any_of(r"""
    booking, reservation, flight, hotel, itinerary, check out, discount, \d ?%, coupon, buchung, \bflug, rabatt, réservation,
    réduction, reserva\b, vuelo, descuento, rezerwac, zniżk
""")
_YOURS = any_of(r"""
    your, enter, type, use, this, following, confirmation, dein\w*, ihr\w*, diesen, folgenden, votre, ton, ce, voici, saisissez,
    entrez, tu, su, este, introduce, ingresa, twój, ten, wpisz, podaj
""")
_OTHER_BEFORE = rf"{_OTHER_KIND}[\s>_-]*$|(?i:en|de|uni|op)$"
_OTHER_AFTER = rf"^{GAP}(?:de |d.|du )?{_OTHER_KIND}\b"
_HANDED_OVER = rf"\b{_YOURS}(?:{GAP}\w+)?{GAP}$"
_NUMBERED = rf"{words.CODE}[^\d.]*(?:[^\w.]\d{{3}}[ -]?\d|[A-Z]\d[A-Z0-9]{{3}}|\d[A-Z][A-Z0-9]{{2}}|[A-Z]{{3}}\d)"
_ENTER = any_of(
    "enter, use, type, input, gib, geben sie, verwende, nutze, saisissez, entrez, utilisez, introdu(?:ce|zca), ingres[ae], usa, wpisz, podaj, użyj, wprowadź"
)
_BARE = rf"\b{_ENTER}:?{GAP}(?:\w+{GAP}){{0,2}}\d{{3}}[ -]?\d{{3}}|\d{{3}}[ -]?\d{{3}}{GAP}(?:{words.IS}|to|-){GAP}(?:\S+{GAP}){{1,3}}{words.CODE}|(?m:^[ \t>*]*\d{{3}} ?\d{{3}}[ \t\r*]*$)"


def _candidates(view: View, start: int, end: int) -> Iterator[re.Match[str]]:
    text = view.text
    for match in local(_CODE).finditer(text, start, view.reach(end, 40)):
        if match.start() >= end:
            return
        if len(match[0]) < (4 if match["digits"] else 5) or local(_NOT_A_CODE).fullmatch(match[0]) or local(_UNIT).match(text, match.end()):
            continue
        if not local(r"[ ]\d{3}").match(text, match.end()) or len(match[0]) >= 6 and match[0].isalnum():
            yield match


def _near(view: View, start: int, end: int, *, digits_only: bool = False, reach: int = 300) -> Iterator[Span]:
    """The code that the words at `start:end` speak of: after them, before them, or in the subject."""
    text = view.text
    opening = start - len(view.before(start, 70))
    for match in _candidates(view, opening, start):
        said_first = local(rf"[\s>*\"]*(?:{words.IS}|(?i:as|als|comme|como|jako|to)|[-–—:])\s[^.\n]*\n?[^.\n]*")
        if said_first.fullmatch(text, match.end(), start) and not match[0].isalpha():
            if not names_something_else(view.before(match.start(), 40)):
                yield match.span()
                return
    for match in _candidates(view, end, view.reach(end, 1000 if start < view.body else reach)):
        if (match["digits"] or not digits_only) and _is_meant(view, end, match):
            yield match.span()
            return
    if view.body and start >= view.body:
        for match in _candidates(view, 0, min(view.body, 300)):
            value = match[0]
            plausible = len(value) >= 6 if match["digits"] else not value.isalpha()
            if (plausible and match["digits"]) or (not value.isalpha() and stands_alone(text, *match.span())):
                if not names_something_else(text[: match.start()]):
                    yield match.span()


def _is_meant(view: View, end: int, match: re.Match[str]) -> bool:
    text, value = view.text, match[0]
    gap = text[end : match.start()]
    if names_something_else(gap):
        return False
    next_to = not gap.strip(" \t\r\n>*\"'(«„“")
    set_off = mentions(_SET_OFF, gap[-30:])
    alone = stands_alone(text, *match.span())
    same_sentence = len(gap) < 100 and not local(r"[.!?]\s|\n[ \t>]*[\w -]{1,25}:").search(gap)
    if value.replace("-", "").isalpha():
        stated = (
            set_off and same_sentence and len(gap) < 12 and local(r"[.,]?[ \t\r]*(?:\n|$)|\. ").match(text, match.end())
        )
        return bool(stated) and not local(words.ABOUT_A_PASSWORD).fullmatch(value)
    if match["digits"] and len(local(r"\D").sub("", value)) >= 6:
        return alone or set_off or same_sentence or bool(local(rf"\b{_ENTER}\b[^.]*$").search(gap[-30:]))
    if local(r"(?:19|20)\d\d").fullmatch(value):
        return (next_to or set_off) and len(gap) < 12
    return next_to or alone or (set_off and (same_sentence or (end < view.body and value.isupper())))


def _named(view: View) -> Iterator[Span]:
    for start, end in view.spans(_NAMED):
        pin = end - start < 12 and bool(local(_PIN).fullmatch(view.text, start, end))  # also a part of a chip
        yield from _near(view, start, end, digits_only=pin, reach=60 if pin else 300)


def _unnamed(view: View) -> Iterator[Span]:
    """A plain "code" is a secret where the mail is about signing in, or hands it to the reader."""
    for start, _ in view.spans(_NUMBERED):
        word = local(words.CODE).match(view.text, start)
        if not word or local(r"\w").match(view.text, word.end()):
            continue
        before, after = view.before(start, 30), view.after(word.end(), 30)
        if mentions(_OTHER_BEFORE, before):
            continue
        if mentions(_OTHER_AFTER, after):
            continue
        context = view.around(start, word.end(), 200)
        if mentions(words.SIGNING_IN, context) and not mentions(_TRADE, before + after):
            yield from _near(view, start, word.end(), reach=120)
        elif mentions(_HANDED_OVER, before) and not mentions(_TRADE, context):
            yield from _near(view, start, word.end(), digits_only=True, reach=30)


def _bare(view: View) -> Iterator[Span]:
    """Six digits that the reader is told to enter, or that have a line to themselves, in mail about signing in."""
    for start, end in view.spans(_BARE):
        for match in _candidates(view, start, end):
            handed = local(rf"{words.CODE}$").search(view.text, start, end) and not local(_OTHER_KIND).search(
                view.text, start, end + 15
            )
            if match["digits"] and not names_something_else(view.before(match.start(), 40)):
                if handed or mentions(words.SIGNING_IN, view.around(start, end, 150)):
                    yield match.span()


_GROUP = "[A-Za-z0-9]"
_RECOVERY = (
    rf"(?<![\w$€£#+/@.=&%-])(?:{_GROUP}{{3,8}}(?:-(?:{BREAK})?{_GROUP}{{3,8}}){{1,9}}|\d{{4,5}}(?: \d{{4,5}}){{1,7}}"
    rf"|(?=[A-Za-z]{{0,3}}\d|[A-Z]{{4}} ){_GROUP}{{4}}(?: (?=[A-Za-z]{{0,3}}\d|[A-Z]{{4}}){_GROUP}{{4}}){{1,7}}|{_GROUP}{{6,40}}){_CLOSES}"
)


def _recovery(view: View) -> Iterator[Span]:
    """Every code of the list that follows its heading."""
    text = view.text
    position = 0
    for start, end in view.spans(words.RECOVERY_CODES):
        if end < position:
            continue
        position, listing = end, False
        while match := _next_recovery_code(
            view, position, 40 if listing else 1000 if start < view.body else 400, listing
        ):
            yield match.span()
            position, listing = match.end(), True
        if not listing and local(r"\d").search(text, max(0, start - 70), start):
            yield from _near(view, start, end, reach=0)


def _next_recovery_code(view: View, position: int, reach: int, listing: bool) -> re.Match[str] | None:
    text = view.text
    for match in local(_RECOVERY).finditer(text, position, view.reach(position, reach + 100)):
        value, gap = match[0], text[position : match.start()]
        if len(gap) > reach:
            break
        in_place = not local(r"[^\W\d]{4}").search(gap) if listing else gap.rstrip(" \t\r\n>*-•1.)").endswith(":")
        if local(r"\d").search(value):
            if not local(_NOT_A_CODE).fullmatch(value) or in_place:
                if in_place or not names_something_else(gap):
                    return match
        elif in_place or stands_alone(text, *match.span()):
            even = "-" in value and len(set(map(len, value.split("-")))) == 1
            if (even and value[1:] in (value[1:].lower(), value[1:].upper())) or (
                listing and _same_length(text, position, value)
            ):
                return match
    return None


def _same_length(text: str, previous_end: int, value: str) -> bool:
    """Whether a run of letters is as long as the code before it, and so one that happens to have no digit."""
    previous = local(r"[\w-]*$").search(text[max(0, previous_end - 50) : previous_end])
    return previous is not None and len(previous[0]) == len(value) and not value.istitle()


def _seed_phrase(view: View) -> Iterator[Span]:
    """BIP 39: twelve to twenty-four words of three to eight letters."""
    word = r"(?:\d\d?[.)] ?)?(?!(?:the|and|your|with|for|are)\b)[a-z]{3,8}\b"
    for _, end in view.spans(words.SEED_PHRASE):
        phrase = local(rf"(?:[:\n]|\b{words.IS}\b)[\s>\"]*({word}(?:,?{GAP}{word}){{11,23}})")
        if match := phrase.search(view.text, end, view.reach(end, 500)):
            yield match.span(1)


RULES = (
    Rule("recovery_code", "code", words.RECOVERY_CODES, _recovery),
    Rule("one_time_code", "code", _NAMED, _named),
    Rule("sign_in_code", "code", _NUMBERED, _unnamed),
    Rule("bare_code", "code", _BARE, _bare),
    Rule("seed_phrase", "code", words.SEED_PHRASE, _seed_phrase),
)
