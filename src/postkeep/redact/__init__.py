"""Text to redacted text."""

import hashlib
import re
from typing import NamedTuple, NewType

import msgspec
from msgspec.structs import replace

from postkeep.config import Redaction
from postkeep.model import Document, Reading

Redacted = NewType("Redacted", str)
RedactedReading = NewType("RedactedReading", Reading)
RedactedDocument = NewType("RedactedDocument", Document)

RULES_VERSION = 1
PLACEHOLDER = re.compile(r"\[redacted:([a-z0-9_-]+)\]")
_GITHUB = re.compile(r"gh[pousr]_[A-Za-z0-9]{30,}")


class Finding(NamedTuple):
    start: int
    end: int
    category: str
    rule: str


def profile(settings: Redaction) -> str:
    return hashlib.sha256(msgspec.json.encode(settings, order="sorted")).hexdigest()[:12]


def check(settings: Redaction) -> None:
    Redactor(settings)


class Redactor:
    def __init__(self, settings: Redaction) -> None:
        self.settings = settings

    def find(self, text: str) -> list[Finding]:
        return [Finding(*match.span(), "token", "github") for match in _GITHUB.finditer(text)]

    def text(self, text: str) -> Redacted:
        return Redacted(_GITHUB.sub("[redacted:token]", text))

    def name(self, text: str) -> Redacted:
        return self.text(text)

    def reading(self, reading: Reading) -> RedactedReading:
        text = self.text(reading.text)
        envelope = replace(reading.envelope, subject=self.text(reading.envelope.subject))
        cut = min(len(text), len(self.text(reading.text[: reading.cut])))
        return RedactedReading(replace(reading, envelope=envelope, text=text, cut=cut))

    def document(self, document: Document) -> RedactedDocument:
        pages = tuple(map(self.text, document.pages))
        return RedactedDocument(replace(document, filename=self.text(document.filename), pages=pages))
