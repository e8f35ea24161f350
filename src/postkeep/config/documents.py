"""How attachments are read."""

import re

from postkeep.config.section import Section


class Documents(Section, frozen=True):
    ocr: bool = False
    """Read scans and images with Tesseract, which must be installed."""
    ocr_languages: str = "eng"
    """Tesseract's names for the languages of scans, joined by `+`, such as `eng+deu`."""
    timeout: float = 120
    """Seconds that one attachment may take, with all that it holds."""
    memory_mb: int = 1024
    """Memory that a worker may use for one attachment."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w/]*(\+\w[\w/]*)*", self.ocr_languages):
            raise ValueError('ocr_languages must be names from `tesseract --list-langs` joined by +, such as "eng+deu"')
        if not self.timeout > 0:
            raise ValueError("timeout must be a number of seconds above 0")
        if self.memory_mb < 128:
            raise ValueError("memory_mb must be at least 128")
