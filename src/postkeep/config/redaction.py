"""What is redacted."""

from postkeep.config.section import Section


class Redaction(Section, frozen=True):
    pass
