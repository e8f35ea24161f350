"""Rules, deliveries and the history of changes."""

from postkeep.api.deliveries import Deliveries
from postkeep.api.history import History
from postkeep.api.rules import Rules


class Automation(Rules, Deliveries, History):
    pass
