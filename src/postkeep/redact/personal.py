"""The categories that are hidden only by choice: addresses, phone numbers, IP addresses and random-looking strings."""

import ipaddress
import math
from collections import Counter
from collections.abc import Iterator

from postkeep.redact.findings import Span
from postkeep.redact.values import looks_random
from postkeep.redact.view import Rule, View, any_of, local, matching

_EMAIL = r"[\w\x{C0}-\x{24F}][\w\x{C0}-\x{24F}.%+'-]*(?:@|%40)(?:[\w\x{C0}-\x{24F}-]+\.)+[A-Za-z]{2,}"
_PHONE = r"(?:\+ ?|\(\+?|\b)\d(?:[ ./()-]{0,3}\d){6,}"
_PHONE_LAYOUT = r"""(?x) \(?(?:\+|00)[ ]?[1-9].* | (?:1[ .-]?)?(?:\(\d{3}\)[ -]?|\d{3}[ ./-])\d{3}[ .-]\d{4}
    | \(?0\d{1,4}\)?[ ./-]{1,3}\d{2,8}(?:[ .-]\d{2,4}){0,3} | [5-9]\d\d(?:[ -]\d{3}){2} | [6-9]\d\d(?:[ ]\d\d){3}"""
_PHONE_WORD = any_of(r"""
    phone, \btel, \bcall, \bfax, mobil, \bcell, \bdial, whatsapp, reach me, handy, \bruf, tél, portable, appel, móvil,
    llam, komórk, dzwo
""")
_NOT_A_PHONE = any_of(
    r"order, invoice, tracking, bestell\w*, rechnung\w*, commande, facture, pedido, factura, zamówieni\w+"
)
_IP = r"\b\d{1,3}(?:\.\d{1,3}){3,}|(?:\b[0-9A-Fa-f]{1,4}|:)(?::[0-9A-Fa-f]{0,4}){2,}(?:\.\d{1,3}){0,3}"
_LONG_RUN = r"[A-Za-z0-9+_-][A-Za-z0-9+/_-]{19,}={0,2}"


def _phones(view: View) -> Iterator[Span]:
    text = view.text
    for start, end in view.spans(_PHONE):
        if end - start > 24:  # several numbers in a row
            several = local(r"\+\d[\d ]{8,14}\d|(?:\(\d{3}\) ?|\b\d{3}[.-])\d{3}[.-]\d{4}")
            yield from (match.span() for match in several.finditer(text, start, end))
            continue
        number, before = text[start:end], view.before(start, 40)
        digits = sum(map(str.isdigit, number))
        dated = local(r"(?:\d\d?[./-]\d\d?[./-]\d{4}|\d{4}-\d\d-\d\d)(?: .*)?|\d+(?:\.\d+){3}").fullmatch(number)
        if digits > 15 or (dated and not local(r"\d{3}\.\d{3}\.\d{4}").search(number)):
            continue
        if local(rf"{_NOT_A_PHONE}(?: \w+)?[\s:#.]*$|\w[-/=]$").search(before) or local(r"[@_]|[a-wyz]").match(
            text, end
        ):
            continue
        if (digits >= 9 and local(_PHONE_LAYOUT).fullmatch(number)) or local(_PHONE_WORD).search(before):
            yield start, end


def _ip_addresses(view: View) -> Iterator[Span]:
    for start, end in view.spans(_IP):
        address = view.text[start:end]
        if local(r"(?i)(?:version|release|\bv)[ :]*$").search(view.before(start, 12)) or local(r"\w").match(
            view.text, end
        ):
            continue
        try:
            ipaddress.ip_address(address)
        except ValueError:
            continue
        if any(map(str.isdigit, address)):
            yield start, end


def _high_entropy(view: View) -> Iterator[Span]:
    for start, end in view.spans(_LONG_RUN):
        value = view.text[start:end]
        if value.isdigit() or not looks_random(value) or local(r"[a-z]{3}[/_-][a-z]{4,}[/_-]").search(value):
            continue
        bits = -sum(count / len(value) * math.log2(count / len(value)) for count in Counter(value).values())
        if bits >= (3.0 if local("[0-9a-fA-F-]+").fullmatch(value) else 3.7):
            yield start, end


RULES = (
    matching("email_address", "email", _EMAIL),
    Rule("ip_address", "ip_address", _IP, _ip_addresses),
    Rule("phone_number", "phone", _PHONE, _phones),
    Rule("high_entropy", "high_entropy", _LONG_RUN, _high_entropy),
)
