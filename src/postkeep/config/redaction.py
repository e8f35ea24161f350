"""What is redacted. Names and patterns are checked by `redact.check`, which knows the rules."""

from postkeep.config.section import Section


class Redaction(Section, frozen=True):
    enable: tuple[str, ...] = ()
    """Categories beyond the default set: `email`, `phone`, `ip_address`, `high_entropy`."""
    disable: tuple[str, ...] = ()
    """Categories taken out of the default set."""
    suppress: tuple[str, ...] = ()
    """Single rules to switch off, by the names that `postkeep redact --explain` shows."""
    allow: tuple[str, ...] = ()
    """Exact values that are never hidden, such as your own IBAN. Spaces and hyphens in them do not count."""
    patterns: dict[str, str] = {}
    """Your own rules, as category = RE2 pattern. If a pattern has a group named `secret`, only that group is hidden."""
    presidio_url: str | None = None
    """A Presidio analyzer, which is sent all mail text and by default adds names and places."""
    presidio_entities: tuple[str, ...] = ("PERSON", "LOCATION")
    """The entity types to ask Presidio for. Each becomes a category, in lower case."""
    presidio_language: str = "en"
    """The language that Presidio is told the text is in. The analyzer must have a model for it."""
    presidio_threshold: float = 0.5
    """The lowest Presidio score, from 0 to 1, that hides something."""
    presidio_timeout: float = 30.0
    """The seconds that Presidio has for one answer before the work is refused."""

    def __post_init__(self) -> None:
        if self.presidio_url is not None and not self.presidio_url.lower().startswith(("http://", "https://")):
            raise ValueError('presidio_url must start with http:// or https://, as in "http://127.0.0.1:5002"')
        if not self.presidio_entities:
            raise ValueError("presidio_entities is empty: name at least one type, or remove presidio_url")
        if not 0 <= self.presidio_threshold <= 1:
            raise ValueError("presidio_threshold must lie between 0 and 1")
        if not 0 < self.presidio_timeout <= 3600:
            raise ValueError("presidio_timeout must be more than 0 and at most 3600 seconds")
