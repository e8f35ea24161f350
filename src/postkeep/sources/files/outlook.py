"""Outlook's files as sources: .msg, and PST or OST through the `pst` extra."""

from collections.abc import Iterator
from typing import IO, Literal, NamedTuple

from postkeep.errors import SourceError
from postkeep.model import Folder


class Message(NamedTuple):
    raw: bytes
    flags: tuple[str, ...]
    received: int | None


class Left(NamedTuple):
    kind: Literal["skipped", "failed"]
    reason: str


def opens_pst(head: bytes) -> bool:
    return head.startswith(b"!BDN")


def may_be_msg(head: bytes) -> bool:
    return head.startswith(b"\xd0\xcf\x11\xe0")


def read_msg(stream: IO[bytes], name: str) -> Message | None:
    raise SourceError("Outlook files cannot be read yet")


def read_pst(stream: IO[bytes], above: str) -> Iterator[tuple[Folder, str, Message | Left]]:
    raise SourceError("Outlook files cannot be read yet")
