"""Tokens, the audit trail, and what agents ask beyond search."""

from postkeep.api.base import Facet


class Agents(Facet):
    pass


class Briefing(Facet):
    pass
