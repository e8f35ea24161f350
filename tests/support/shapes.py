"""Random strings that fit a token's shape."""

import re
import string

_PART = re.compile(r"(?:\(\?:([^)]*)\)|(\[[^\]]+\])|\\b|\\?(.))(?:(\?)|\{(\d+)(,\d*)?\})?")


def example_of(shape, chance):
    """Understands only what the shapes use: literals, classes, flat groups, `?` and counts."""

    def fill(part):
        choices, alphabet, literal, optional, count, open_ended = part.groups()
        times = chance.randrange(2) if optional else int(count or 1) + (chance.randrange(4) if open_ended == "," else 0)
        if alphabet:
            return "".join(chance.choices(re.findall(alphabet, string.printable), k=times))
        return (example_of(chance.choice(choices.split("|")), chance) if choices else literal or "") * times

    return _PART.sub(fill, shape)
