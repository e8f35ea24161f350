"""Spam classification."""

from postkeep.config.section import Section


class Spam(Section, frozen=True):
    pass
