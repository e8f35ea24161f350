"""Rules and deliveries."""

from postkeep.config.section import Section


class Rule(Section, frozen=True):
    pass


class Delivery(Section, frozen=True):
    pass
