"""Walking XML as a stream, so that memory does not grow with the tree. No entity is ever expanded or fetched."""

from collections.abc import Callable
from xml.parsers import expat

from postkeep.extract.documents.limits import too_large, unsupported

_MAX_DEPTH = 1000


def parse(
    xml: bytes | str,
    start: Callable[[str, dict[str, str]], None],
    end: Callable[[str], None] | None = None,
    text: Callable[[str], None] | None = None,
) -> None:
    """Call back with element names that have no prefix. Attributes keep theirs."""
    depth = 0

    def opened(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > _MAX_DEPTH:
            raise too_large("the file is nested too deeply")
        start(name.rpartition(":")[2], attributes)

    def closed(name: str) -> None:
        nonlocal depth
        depth -= 1
        if end:
            end(name.rpartition(":")[2])

    def refuse(*_: object) -> None:
        raise unsupported("XML that declares entities is not read")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.specified_attributes = True  # a DTD's default values would be repeated for every element
    parser.StartElementHandler = opened
    parser.EndElementHandler = closed
    parser.CharacterDataHandler = text
    parser.EntityDeclHandler = refuse
    parser.Parse(xml, True)


def elements(xml: bytes, wanted: str) -> list[dict[str, str]]:
    """The attributes of each element of this name."""
    found: list[dict[str, str]] = []
    parse(xml, lambda name, attributes: found.append(attributes) if name == wanted else None)
    return found
