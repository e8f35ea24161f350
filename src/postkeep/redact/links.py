"""Secrets inside links. Only the credential goes: the host and the words of the path still say where a link led."""

import re
from collections.abc import Iterator

from postkeep.redact import words
from postkeep.redact.findings import Edited, Span
from postkeep.redact.values import Look, look, looks_random
from postkeep.redact.view import BREAK, SQUEEZED_OUT, Rule, View, linear, local
from postkeep.redact.wrapping import wrapped_end

_URL = r"""[^\s<>"\0]"""
# Separators count also when percent-encoded, as they are in a link that a mail filter wrapped in one of its own.
_SLASH, _EQUALS = "(?:/|%2F|%252F)", "(?:=|%3D|%253D)"
_NEXT = "(?:[?&#;]|%3F|%26|%23|%253F|%2526)"
_SECRET_NAME = (
    r"(?:[\w.-]*(?:token|secret|signature|password|passwd|passcode|api_?-?key|access_?key|auth_?key|credential)"
    r"|pwd?|pass|sig|otp|jwt|auth|hmac|oobcode|rlkey|tempauth|(?:j|php)?sess(?:ion)?_?(?:id|key)"
    r"|(?:reset|login|auth|verif[a-z]{1,7}|confirm[a-z]{0,5}|activat[a-z]{1,3}|invit[a-z]{1,5}|magic|access)_?-?(?:code|key|hash|id)?)"
)
_DOUBTFUL_NAME = "(?:key|code|ticket|nonce|tok|tk)"  # a secret if the value is long and random
_LETS_IN = (
    "(?:reset|passw|recover|forgot|verif|confirm|activat|validat|magic|log_?-?[io]n|sign_?-?in|auth|sso|invit|token|unlock"
    "|onetime|one-time|anmeld|bestaetig|aktivier|zuruecksetz|kennwort|connexion|reinitialis|mot-de-passe|restablec"
    "|recuper|contrasena|acceso|activar|logowani|zaloguj|hasl[oa]|potwierdz|aktyw|weryfik)"
)
_HARMLESS_NAME = (
    r"(?i)utm_\w+|e?mail|user(?:name)?|lang|locale|ref|source|campaign|client_id|next|redirect\w*|return\w*|expires?"
)
_PART = rf"(?i)(?:(?:{_NEXT}|amp;)(?P<name>[\w.-]{{1,40}}){_EQUALS}|{_SLASH}|{_NEXT})(?P<value>(?:(?!{_NEXT}|://|%3A%2F)(?(name).|(?!{_SLASH}|{_EQUALS}).))*)"
_SUSPECT = rf"(?i){_NEXT}(?:{_SECRET_NAME}|{_DOUBTFUL_NAME}){_EQUALS}|(?:{_SLASH}|[=.])[a-z_-]*{_LETS_IN}[\w.-]*(?:{_SLASH}|{_NEXT})"
_USERINFO = r"://[^/:]*:[^@]+@"


def _links(view: View) -> Iterator[Span]:
    """Each link, from its `://` on, over as many lines as it takes."""
    text = view.text
    end = 0
    for start, _ in view.spans(rf":(?:{BREAK})?/(?:{BREAK})?/|www\."):
        if start < end or not (match := local(rf"[:/\s>]*{_URL}*").match(text, start)):
            continue
        end = wrapped_end(text, match.end(), _URL)
        while piece := local(rf"{BREAK}(?!\S{{0,12}}://)({_URL}+)").match(text, end):
            # A piece that reads as a word or a setting still belongs to a link that was broken off in the middle.
            if text[end - 1] not in "=?&%:@" and not local(r"[=/@?&].").search(piece[1]):
                break
            end = wrapped_end(text, piece.end(), _URL)
        yield start, start + len(text[start:end].rstrip(".,;:!?)]}'*"))


def _joined(view: View, start: int, end: int) -> Edited:
    link = view.text[start:end]
    return Edited(link, ((*gap.span(), "") for gap in local(r"[\s>]+").finditer(link)))


def _links_with(view: View, pattern: str) -> Iterator[tuple[int, Edited]]:
    for start, end in _links(view):
        if linear(pattern).search(view.text[start:end].encode().translate(None, SQUEEZED_OUT)):
            yield start, _joined(view, start, end)


def _placed(offset: int, link: Edited, span: Span) -> Span:
    start, end = link.back(*span)
    return offset + start, offset + end


def _passwords(view: View) -> Iterator[Span]:
    """RFC 3986 section 3.2.1. People do not escape passwords, so one runs to the last `@` before the host."""
    for offset, link in _links_with(view, _USERINFO):
        match = local(r"://[^/:?#]{0,100}:(?!\d{1,5}[/?#])([^@]{1,200}(?:@[^@/]{0,100}){0,3})@[\w\[]").match(link.text)
        if match and not local(r"(?i)[*x.]+|<.*>|\$?\{.*\}|(?-i:\$[A-Z_]+)|\[?pass(?:word)?\]?").fullmatch(match[1]):
            yield _placed(offset, link, match.span(1))


def _opaque(value: str, least: int) -> bool:
    if len(value) < least or local(r"(?i)[\w.+-]+(?:@|%40)[\w.-]+|.*\.(?:html?|php|aspx?|pdf|png|jpg|gif)").fullmatch(
        value[:300]
    ):
        return False
    if value.isdigit():
        return len(value) >= 16
    slug: object = local(r"(?:[A-Za-z][a-z]+|\d+)(?:(?:[-_+.]|%20)(?:[A-Z]?[a-z]+|[A-Z]+|\d+))+").fullmatch(value[:300])
    slug = slug or len(local(r"(?<![^-_])(?:[A-Z]{3,}|[a-z]{3,})[-_]").findall(value[:300])) > 1
    return not slug and looks_random(value[:300]) and (len(value) >= 20 or look(value) >= Look.MIXED)


def _secret_parts(link: str, announced: bool) -> Iterator[Span]:
    host = local(r"(?:://)?[^/?#]*").match(link)
    assert host
    lets_in = announced
    position = host.end()
    while part := local(_PART).search(link, position):
        name, value = part["name"] or "", part["value"]
        position = part.end()
        if _is_secret(part, lets_in):
            yield part.span("value")
        elif name and local(rf"(?i){_SLASH}").match(value):
            position = part.start("value")  # a path inside a parameter
        elif len(value) <= 40 and local(rf"(?i)(?<![a-z]){_LETS_IN}(?!or\b|ors\b)|password").search(value):
            lets_in = lets_in or not name or name.lower() in ("action", "mode", "type", "do", "a")


def _is_secret(part: re.Match[str], lets_in: bool) -> bool:
    name, value = part["name"] or "", part["value"]
    if local(f"(?i){_SECRET_NAME}").fullmatch(name):
        if local(r"(?i)pass|pw|secret").search(name):
            return look(value[:200]) is not Look.OTHER
        return len(value) >= 16 or (len(value) >= 6 and look(value) >= Look.NUMBER)
    if local(f"(?i){_DOUBTFUL_NAME}").fullmatch(name):
        return _opaque(value, 16) or (lets_in and len(value) >= 6 and look(value[:200]) >= Look.NUMBER)
    return lets_in and not local(_HARMLESS_NAME).fullmatch(name) and _opaque(value, 10)


def _suspect_links(view: View) -> Iterator[Span]:
    for offset, link in _links_with(view, _SUSPECT):
        for span in _secret_parts(link.text, announced=False):
            yield _placed(offset, link, span)


def _announced_links(view: View) -> Iterator[Span]:
    """The link next to words such as "reset your password", whatever its own path says."""
    if "://" not in view.text:
        return
    phrases = view.spans(words.LINK_THAT_LETS_IN)
    phrase = next(phrases, None)
    for offset, end in _links(view) if phrase else ():
        announced = False
        while phrase and phrase[0] < offset:
            reach = 600 if phrase[0] < view.body else 200
            announced = announced or view.reach(phrase[0], reach + 1) > offset
            phrase = next(phrases, None)
        if announced or (phrase and view.reach(end, 40) > phrase[0]):
            link = _joined(view, offset, end)
            for span in _secret_parts(link.text, announced=True):
                yield _placed(offset, link, span)


RULES = (
    Rule("url_password", "password", _USERINFO, _passwords, squeezed=True),
    Rule("secret_link", "link", _SUSPECT, _suspect_links, squeezed=True),
    Rule("announced_link", "link", words.LINK_THAT_LETS_IN, _announced_links),
)
