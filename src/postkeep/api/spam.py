"""Spam verdicts and runs."""

from postkeep.api.base import Facet


class Spam(Facet):
    pass
