"""The versions that derived text is stamped with. Raising any of their parts makes stored text stale."""

from postkeep.config import Config
from postkeep.extract.mime import READER_VERSION
from postkeep.redact import RULES_VERSION


def message_version() -> int:
    return READER_VERSION + RULES_VERSION


def document_version(config: Config) -> int:
    from postkeep.extract.documents import DOCUMENTS_VERSION

    # Switching OCR on has the scans read; switching it off keeps their text.
    return 2 * (DOCUMENTS_VERSION + message_version()) + config.documents.ocr
