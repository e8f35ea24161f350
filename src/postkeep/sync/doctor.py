"""Trying each thing that a sync depends on. A failed check says what to mend."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from postkeep.engine import Engine
from postkeep.errors import ConfigError, PostkeepError, nearest
from postkeep.sources.consumer import Endpoint
from postkeep.sources.endpoints import chosen, covers, open_consumer
from postkeep.spam.sidecars import Scan, Sidecar
from postkeep.sync.context import endpoint_of


class Finding(NamedTuple):
    subject: str
    ok: bool
    detail: str


def examine(engine: Engine, accounts: list[str]) -> Iterator[Finding]:
    yield _check("configuration", lambda: _configuration(engine))
    yield _check("store", lambda: _store(engine))
    yield _check("redaction", lambda: _redaction(engine))
    if engine.config.spam.spamd or engine.config.spam.rspamd_url:
        yield _check("spam", lambda: _sidecar(engine))
    for name in accounts:
        yield _check(f"account {name}", partial(_account, endpoint_of(engine, name)))


def _check(subject: str, attempt: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, True, attempt())
    except PostkeepError as error:
        return Finding(subject, False, str(error))


def _configuration(engine: Engine) -> str:
    count = len(engine.config.accounts)
    if engine.config_error:
        raise ConfigError(engine.config_error)
    return f"valid, with {count} {'account' if count == 1 else 'accounts'}"


def _store(engine: Engine) -> str:
    if not engine.exists:
        return "not made yet"
    engine.stamped()
    with engine.store.write():
        return "open and writable"


def _redaction(engine: Engine) -> str:
    engine.guard.redactor.text(f"Is the scanner answering? {os.urandom(4).hex()}")
    return "the scanners answer"


def _sidecar(engine: Engine) -> str:
    sidecar = Sidecar(engine.config.spam)
    if not isinstance(sidecar.scan([b"Subject: A test\n\nIs the scanner answering?\n"])[0], Scan):
        raise PostkeepError(f"{sidecar.name} gives no verdict: check that it runs at the address in [spam]")
    return f"{sidecar.name} answers"


def _account(endpoint: Endpoint | None) -> str:
    if endpoint is None:
        return "disabled"
    account = endpoint.account
    with closing(open_consumer(endpoint)) as consumer:
        on_server = consumer.folders()
    names = [folder.name for folder in on_server]
    for key, patterns in (("include", account.include), ("exclude", account.exclude), ("roles", account.roles)):
        for pattern in patterns:
            if not any(covers(pattern, folder) for folder in on_server):
                raise ConfigError(f"`{pattern}` in {key} matches no folder on the server.{nearest(pattern, names)}")
    return f"signed in; {len(chosen(account, on_server))} of {len(on_server)} folders are synced"
