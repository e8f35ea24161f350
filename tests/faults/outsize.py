"""Messages at and past the limits, in pieces."""

import base64
import random

_HEAD = b"From: kim@shop.example\r\nSubject: harbour\r\n"
_MULTIPART = b"Content-Type: multipart/mixed; boundary=b%d\r\n\r\n--b%d\r\n"
_FILM = b"Content-Type: video/mp4; name=film.mp4\r\nContent-Transfer-Encoding: base64\r\n\r\n"


def large(megabytes):
    """Its attachment does not compress."""
    chance = random.Random(megabytes)
    yield _HEAD + _MULTIPART % (0, 0) + b"\r\nThe film.\r\n--b0\r\n" + _FILM
    for _ in range(megabytes):  # each comes to just under 1 MiB
        yield base64.encodebytes(chance.randbytes(57 * 13_440)).replace(b"\n", b"\r\n")
    yield b"--b0--\r\n"


def parts(count):
    yield _HEAD + _MULTIPART % (0, 0)
    yield b"--b0\r\n".join(b"\r\npart %d\r\n" % number for number in range(count))


def nested(depth):
    yield _HEAD + b"".join(_MULTIPART % (level, level) for level in range(depth)) + b"\r\ninnermost\r\n"
