"""The store in PostgreSQL, shared by several machines.

A lease is a row. It is free when its holder's connection has closed, or has not renewed it in time. Taking one over is
a write, and every write first checks the leases of its thread, so a paused holder that wakes commits nothing.
"""

import re
import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import psycopg

from postkeep.errors import LeaseLostError, StoreError
from postkeep.store.database import Database, Row, Session

LEASE_SECONDS = 30
_WRITE_LOCK = 0x706F73746B656570  # "postkeep"
_NOW = "extract(epoch FROM clock_timestamp())"
_TYPES = {"INTEGER": "BIGINT", "BLOB": "BYTEA", "REAL": "DOUBLE PRECISION", "TEXT": 'TEXT COLLATE "C"'}


@lru_cache(maxsize=1024)
def _dialect(sql: str) -> str:
    return sql.replace("%", "%%").replace("IN ?", "= ANY(?)").replace("?", "%s")


class _Session(Session):
    def __init__(self, url: str) -> None:
        self._connection = psycopg.connect(
            url,
            autocommit=True,
            connect_timeout=10,
            keepalives_idle=20,
            tcp_user_timeout=60_000,
            client_encoding="utf8",
        )
        # A plan made while a table was small would be kept while an import grows it.
        self.run("SET plan_cache_mode = force_custom_plan")
        self.run("SET jit = off")

    def _execute(self, sql: str, values: Sequence[object]) -> Any:
        return self._connection.execute(_dialect(sql), values, binary=True)

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.cursor().executemany(_dialect(sql), rows)

    def insert(self, table: str, columns: str, rows: Iterable[Sequence[object]]) -> None:
        if not (rows := list(rows)):
            return
        cursor = self._connection.cursor()
        types = [
            column.type_code for column in cursor.execute(f"SELECT {columns} FROM {table} LIMIT 0").description or ()
        ]
        with cursor.copy(f"COPY {table} ({columns}) FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(types)
            for row in rows:
                copy.write_row(row)

    def scan(self, table: str) -> Iterator[Row]:
        return self._connection.cursor().stream(f"SELECT * FROM {table}", binary=True)

    def define(self, script: str) -> None:
        script = re.sub(rf"\b({'|'.join(_TYPES)})\b", lambda found: _TYPES[found[0]], script)
        self._connection.execute(script.replace("WITHOUT ROWID", ""))

    def tables(self) -> list[str]:
        return self.column("SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1")

    def begin(self, *, write: bool) -> None:
        # The timeout stops a paused writer from holding everyone else up.
        self._connection.execute(
            f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{LEASE_SECONDS}s'; "
            f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
            if write
            else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            prepare=False,
        )

    def close(self) -> None:
        self._connection.close()


class _Presence:
    """A connection that shows this process to be alive, and renews its leases."""

    def __init__(self, url: str) -> None:
        self.holder = secrets.randbits(62)
        self.tokens: set[str] = set()
        self._url = url
        self._session = self._appear()
        self._ended = threading.Event()
        threading.Thread(target=self._renew, name="leases", daemon=True).start()

    def _appear(self) -> _Session:
        session = _Session(self._url)
        session.run("SELECT pg_advisory_lock_shared(?)", self.holder)
        return session

    def _renew(self) -> None:
        while not self._ended.wait(LEASE_SECONDS / 10):
            try:
                self._session.run(
                    f"UPDATE leases SET expires = {_NOW} + ? WHERE token IN ?", LEASE_SECONDS, list(self.tokens)
                )
            except psycopg.Error:
                with suppress(psycopg.Error):
                    self._session.close()
                    self._session = self._appear()

    def end(self) -> None:
        self._ended.set()
        self._session.close()


class PostgreSQL(Database):
    shared = True
    _driver_error = psycopg.Error

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = url
        self._presence: _Presence | None = None
        self._appearing = threading.Lock()

    def _connect(self) -> _Session:
        return _Session(self._url)

    def _explain(self, error: Exception) -> str:
        assert isinstance(error, psycopg.Error)
        # The server's own words can quote a row, and a parser's can quote the password.
        if isinstance(error, psycopg.OperationalError):
            cause = str(error).strip().splitlines()[0]
        else:
            cause = type(error).__name__
        return f"PostgreSQL failed: {cause}. Check the server and the `database` setting, then try again."

    def _held(self) -> list[str]:
        tokens: list[str] = self._open.__dict__.setdefault("tokens", [])
        return tokens

    def _begin(self, *, write: bool) -> Session:
        session = super()._begin(write=write)
        held = self._held() if write else []
        if held and session.value("SELECT count(*) FROM leases WHERE token IN ?", held) < len(held):
            session.close()
            raise LeaseLostError("Another worker has taken over this work. Nothing needs doing.")
        return session

    @contextmanager
    def lease(self, name: str) -> Iterator[bool]:
        with self._appearing, self._translated():
            presence = self._presence = self._presence or _Presence(self._url)
        token = secrets.token_hex(8)
        with self.write() as db:
            taken = db.run(
                f"INSERT INTO leases VALUES (?, ?, ?, {_NOW} + ?) ON CONFLICT (name) DO UPDATE "
                "SET holder = excluded.holder, token = excluded.token, expires = excluded.expires "
                f"WHERE leases.expires < {_NOW} OR pg_try_advisory_xact_lock(leases.holder)",
                name,
                presence.holder,
                token,
                LEASE_SECONDS,
            )
        if not taken:
            yield False
            return
        self._held().append(token)
        presence.tokens.add(token)
        try:
            yield True
        finally:
            self._held().remove(token)
            presence.tokens.remove(token)
            with suppress(StoreError), self.write() as db:  # else it expires
                db.run("DELETE FROM leases WHERE token = ?", token)

    def scrub(self) -> None:
        """Dead rows, the WAL and its archives are the database administrator's to erase."""

    def size(self) -> int:
        with self.read() as db:
            return int(db.value("SELECT pg_database_size(current_database())"))

    def close(self) -> None:
        if self._presence:
            self._presence.end()
            self._presence = None
        super().close()
