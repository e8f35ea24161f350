"""Search by meaning."""

from postkeep.api.base import Facet


class Embedding(Facet):
    pass


class Meaning(Facet):
    pass
