"""How queries are understood."""

from typing import Literal

from postkeep.config.section import Section

Language = Literal[
    "arabic", "danish", "dutch", "english", "finnish", "french", "german", "greek", "hungarian",
    "italian", "norwegian", "portuguese", "romanian", "russian", "spanish", "swedish", "tamil", "turkish",
]  # fmt: skip


class Search(Section, frozen=True):
    languages: tuple[Language, ...] = ("english",)
    """A word also finds its other forms in these languages. Changing them needs no new index."""
