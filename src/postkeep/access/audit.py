"""The audit trail: which caller was given which messages, and when.

A read never waits for its entry. Entries gather in memory and a thread writes them, so an import's write lock or a slow
disk holds up only that thread. `close` writes what is left.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable

from postkeep.errors import StoreError
from postkeep.store import audit, tokens
from postkeep.store.database import Database

_log = logging.getLogger(__name__)
_PAUSE = 0.2  # seconds between two writes, so that a loop of searches shares one fsync


class Trail:
    def __init__(self, store: Callable[[], Database | None]) -> None:
        """`store` gives None while there is no home, which reading must not create."""
        self._store = store
        self._entries: deque[audit.Entry] = deque()
        self._used: dict[str, int] = {}
        self._waiting = threading.Event()
        self._closed = threading.Event()
        self._writer = threading.Thread(target=self._keep_writing, name="audit", daemon=True)
        self._writer.start()

    def record(self, caller: str, action: str, messages: Iterable[str] = ()) -> None:
        self._entries.append(audit.Entry(int(time.time()), caller, action, " ".join(dict.fromkeys(messages))))
        self._waiting.set()

    def mark_used(self, token: str) -> None:
        self._used[token] = int(time.time())
        self._waiting.set()

    def close(self) -> None:
        self._closed.set()
        self._waiting.set()
        self._writer.join()
        self._write()

    def _keep_writing(self) -> None:
        pause = 0.0
        while not self._closed.wait(pause) and self._waiting.wait():
            self._waiting.clear()
            try:
                self._write()
                pause = _PAUSE
            except StoreError as error:
                _log.error("The audit trail cannot be written, and will be tried again. %s", error)
                self._waiting.set()
                pause = 30

    def _write(self) -> None:
        entries = [self._entries.popleft() for _ in range(len(self._entries))]
        used = {name: self._used.pop(name) for name in list(self._used)}
        try:
            if (entries or used) and (store := self._store()):
                with store.write() as db:
                    audit.add(db, entries)
                    tokens.mark_used(db, used)
        except StoreError:
            self._entries.extendleft(reversed(entries))
            raise
