"""Making and checking the secrets that callers show.

A secret is shown once and stored only as a hash. It has over 200 random bits, so a fast hash is enough. Nothing here
is cached: a revoked token fails on its next use, whichever process revoked it.
"""

import re
import time
from hashlib import sha256

import msgspec
from typing_extensions import TypedDict

from postkeep.access.results import iso_date
from postkeep.access.scope import OWNER, Scope
from postkeep.config.agents import Grant
from postkeep.errors import UsageError
from postkeep.store import tokens
from postkeep.store.database import Session

STDIO = "stdio"  # the caller whose scope is the [mcp] table
LINK_SECONDS = 24 * 3600
SESSION_SECONDS = 30 * 24 * 3600

_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
_UNITS = {"s": 1, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": 365 * 86400}


class TokenInfo(TypedDict):
    name: str
    grants: list[Grant]
    accounts: list[str]  # none means every account
    hidden_folders: list[str]
    created: str | None
    expires: str | None
    expired: bool
    last_used: str | None


def create(db: Session, scope: Scope, seconds: int | None) -> tuple[str, TokenInfo]:
    if not re.fullmatch(r"\w[\w .@-]{0,63}", scope.caller) or scope.caller.lower() in (OWNER.caller, STDIO):
        raise UsageError(
            f"A token's name is up to 64 letters, digits, spaces and `.@_-`, other than `{OWNER.caller}` and `{STDIO}`."
        )
    secret, now = _new_secret(), int(time.time())
    token = tokens.Token(scope.caller, msgspec.json.encode(scope).decode(), now, seconds and now + seconds, None)
    if not tokens.add(db, token, _digest(secret)):
        raise UsageError(f"A token is called `{token.name}` already. Choose another name, or revoke that one first.")
    return secret, describe(token)


def describe(token: tokens.Token) -> TokenInfo:
    scope = msgspec.json.decode(token.scope, type=Scope)
    return {
        "name": token.name,
        "grants": list(scope.grants),
        "accounts": list(scope.accounts),
        "hidden_folders": list(scope.hidden_folders),
        "created": iso_date(token.created),
        "expires": iso_date(token.expires),
        "expired": _has_expired(token),
        "last_used": iso_date(token.last_used),
    }


def scope_of(db: Session, secret: str) -> Scope | None:
    token = tokens.by_digest(db, _digest(secret))
    return None if token is None or _has_expired(token) else msgspec.json.decode(token.scope, type=Scope)


def duration(text: str) -> int:
    """Seconds, from such as `90d`. There is no `m`: it means months in a query, and minutes almost anywhere else."""
    found = re.fullmatch(r"([1-9][0-9]{0,8}) ?([a-z]+)", text.strip().lower())
    if not found or found[2] not in _UNITS or int(found[1]) * _UNITS[found[2]] > 100 * _UNITS["y"]:
        raise UsageError(f"A length of time is a number and one of {', '.join(_UNITS)}, such as 90d, up to 100y.")
    return int(found[1]) * _UNITS[found[2]]


def open_session(db: Session, kind: tokens.SessionKind) -> str:
    secret = _new_secret()
    tokens.add_session(db, _digest(secret), kind, int(time.time()), LINK_SECONDS if kind == "link" else SESSION_SECONDS)
    return secret


def is_open(db: Session, secret: str, kind: tokens.SessionKind) -> bool:
    return tokens.has_session(db, _digest(secret), kind, int(time.time()))


def close_session(db: Session, secret: str) -> bool:
    return tokens.remove_session(db, _digest(secret))


def _has_expired(token: tokens.Token) -> bool:
    return token.expires is not None and token.expires <= time.time()


def _new_secret() -> str:
    from secrets import choice

    return "pkt_" + "".join(choice(_ALPHABET) for _ in range(40))


def _digest(secret: str) -> bytes:
    return sha256(secret.encode(errors="replace")).digest()
