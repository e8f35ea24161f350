"""Changes on the server that a caller asks for."""

from postkeep.api.base import Facet


class Changing(Facet):
    pass
