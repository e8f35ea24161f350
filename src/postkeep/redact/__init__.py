"""Text to redacted text.

Promise: redaction fails closed. A `Redacted` value is made only here, and only from text that every scanner finished.
"""

from postkeep.redact.findings import PLACEHOLDER, Finding
from postkeep.redact.redactor import Redacted, RedactedDocument, RedactedReading, Redactor
from postkeep.redact.rules import RULES_VERSION, categories, check, profile

__all__ = [
    "PLACEHOLDER",
    "RULES_VERSION",
    "Finding",
    "Redacted",
    "RedactedDocument",
    "RedactedReading",
    "Redactor",
    "categories",
    "check",
    "profile",
]
