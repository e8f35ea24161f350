"""Postkeep: a byte-exact mail store with redacted, searchable text."""

from importlib import import_module

from postkeep.errors import PostkeepError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from postkeep.access.scope import Scope
    from postkeep.api import Postkeep
    from postkeep.config import Config

__all__ = ["Config", "Postkeep", "PostkeepError", "Scope"]

_HOMES = {"Config": "config", "Postkeep": "api", "Scope": "access.scope"}


def __getattr__(name: str) -> object:
    # Workers and `--help` import this package too, and need none of the facade.
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"postkeep.{_HOMES[name]}"), name)
