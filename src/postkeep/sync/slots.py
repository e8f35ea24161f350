"""A limit on how many accounts work at once. Turns come in the order asked for, so none can starve another."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from postkeep.sources.consumer import StoppedError


class Slots:
    def __init__(self, count: Callable[[], int], stop: threading.Event) -> None:
        self._count, self._stop = count, stop
        self._changed = threading.Condition()
        self._line: list[object] = []  # the first `count` are at work

    @contextmanager
    def take(self) -> Iterator[None]:
        ticket = object()
        try:
            with self._changed:
                self._line.append(ticket)
                while self._line.index(ticket) >= self._count():
                    if self._stop.is_set():
                        raise StoppedError
                    self._changed.wait(0.25)
            yield
        finally:
            with self._changed:
                self._line.remove(ticket)
                self._changed.notify_all()
