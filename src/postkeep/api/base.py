"""What every part of the facade stands on."""

from collections.abc import Callable
from typing import TypeVar

from postkeep.access.scope import Scope
from postkeep.access.view import View
from postkeep.engine import Engine

T = TypeVar("T")


class Facet:
    def __init__(self, engine: Engine, scope: Scope) -> None:
        self._engine = engine
        self.scope = scope

    def _view(self, use: Callable[[View], T], *, complete: bool = False) -> T:
        return self._engine.view(use, self.scope, complete=complete)
