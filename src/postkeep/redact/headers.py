"""Credentials in pasted HTTP traffic (RFC 9110 section 11, RFC 6750, RFC 6265), and AWS's unprefixed secret key."""

from collections.abc import Iterator

from postkeep.redact.findings import Span
from postkeep.redact.values import is_blank, looks_random
from postkeep.redact.view import Rule, View, local
from postkeep.redact.wrapping import unwrap, wrapped_end

_TOKEN68 = "[A-Za-z0-9._~+/=:|%-]"
_SCHEME = "(?i:basic|bearer|token|bot|api-?key|key|oauth|negotiate|ntlm|ssws|splunk|dpop|jwt)"
_AUTHORIZATION = rf"""(?i:authorization)["']?[ ]?[:=,|][\s>"']*{_SCHEME}[\s>|]+|\b(?:Bearer|AUTH PLAIN)[\s>|]+"""
_BARE = r"""(?i:authorization)["']?:[ "']*([A-Za-z0-9._~+/=-]{24,})"""
_SIGNED = r"""\b(?:response|oauth_signature|Signature)="?([A-Za-z0-9%+/=]{26,})"""
_HINT = r"""(?i:authorization)["']?[ ]?[:=,|]|Bearer\s|AUTH PLAIN|response=|ignature="""
_COOKIE = r"\b(?:Set-)?Cookie: [^\n]*"
_AWS_ID = r"\b(?:AKIA|ASIA)[A-Z0-9]{16}"


def _authorization(view: View) -> Iterator[Span]:
    text = view.text
    done = 0
    for label, start in view.spans(_AUTHORIZATION):
        if start >= done and (match := local(f"{_TOKEN68}+").match(text, start)):
            done = wrapped_end(text, match.end(), _TOKEN68)
            value = text[start:done].rstrip(".:")
            if text[label:start].lower().startswith("authorization"):
                word = value.isalpha() and (value.islower() or value.isupper() or value.istitle())
                found = len(value) >= 8 and not word and not is_blank(unwrap(value)[:200])
            else:
                found = len(value) >= 16 and looks_random(value)
            if found:
                yield start, start + len(value)
    for pattern in (_BARE, _SIGNED):
        yield from (span for span in view.spans(pattern, 1) if looks_random(text[span[0] : span[1]]))


def _cookies(view: View) -> Iterator[Span]:
    for start, end in view.spans(_COOKIE):
        for match in local(r"=([^\s;\"']{16,})").finditer(view.text, start, end):
            if looks_random(match[1]):
                yield match.span(1)


def _aws_secret(view: View) -> Iterator[Span]:
    for start, end in view.spans(_AWS_ID):
        secret = local(r"(?<![\w+/])[A-Za-z0-9+/]{40}(?![\w+/=])")
        for match in secret.finditer(view.text, max(0, start - 200), view.reach(end, 300)):
            if not match[0].islower():
                yield match.span()


RULES = (
    Rule(
        "authorization_header",
        "token",
        _HINT,
        _authorization,
    ),
    Rule("cookie", "token", r"\bCookie: ", _cookies),
    Rule("aws_secret_key", "token", _AWS_ID, _aws_secret),
)
