"""Mail accounts, and how often they are synced."""

from postkeep.config.section import Section


class Account(Section, frozen=True):
    pass


class Sync(Section, frozen=True):
    pass
