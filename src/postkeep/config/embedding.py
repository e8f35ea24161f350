"""The model behind search by meaning."""

from postkeep.config.section import Section


class Embedding(Section, frozen=True):
    pass
