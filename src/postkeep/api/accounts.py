"""Accounts and their sign-in."""

from postkeep.api.base import Facet


class Accounts(Facet):
    pass
