"""The base of every table in `config.toml`."""

from msgspec import Struct


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A key's docstring is its entry in the configuration reference.

    A section checks itself in `__post_init__`, and raises ValueError with the cause and the mend.
    """
