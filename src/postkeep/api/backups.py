"""Backup and restore."""

from postkeep.api.base import Facet


class Backups(Facet):
    pass
