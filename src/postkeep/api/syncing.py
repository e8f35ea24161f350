"""Syncing accounts."""

from postkeep.api.base import Facet


class Syncing(Facet):
    pass
