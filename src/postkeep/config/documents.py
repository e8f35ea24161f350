"""How attachments are read."""

from postkeep.config.section import Section


class Documents(Section, frozen=True):
    pass
