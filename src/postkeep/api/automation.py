"""Rules, deliveries and the history of changes."""

from postkeep.api.base import Facet


class Automation(Facet):
    pass
