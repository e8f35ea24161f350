"""Running accounts, once or unattended."""

from collections.abc import Iterable
from contextlib import AbstractContextManager

from typing_extensions import TypedDict

from postkeep.api.base import Facet
from postkeep.api.reports import Report, report
from postkeep.errors import UsageError, nearest
from postkeep.model import Progress, no_progress


class SyncError(TypedDict):
    account: str | None  # None where it concerns the store as a whole
    error: str


class SyncReport(Report):
    ok: bool  # no account had an error, and no message failed
    errors: list[SyncError]


class Check(TypedDict):
    subject: str
    ok: bool
    detail: str


class Diagnosis(TypedDict):
    ok: bool
    checks: list[Check]


class Syncing(Facet):
    def sync(self, *accounts: str | Iterable[str], full: bool = False, progress: Progress = no_progress) -> SyncReport:
        """Run these accounts, or all, until nothing is left. Messages that failed before are tried again.

        One account's error stops no other, so it is returned and not raised: look at `ok`. `full` lists every folder
        afresh, whatever its checkpoint says.
        """
        from postkeep.sync.once import known_accounts, sync_once

        names = pick_accounts(accounts, known_accounts(self._engine))
        tally, errors = sync_once(self._engine, names, full=full, progress=progress)
        counts = report(tally, self._engine.guard)
        listed: list[SyncError] = [{"account": name, "error": str(error)} for name, error in errors.items()]
        return {**counts, "ok": not (errors or counts["failed"]), "errors": listed}

    def supervising(self) -> AbstractContextManager[object]:
        """Keep every account and the store's own jobs going in background threads, for as long as the block lasts."""
        from postkeep.sync.supervisor import Supervisor

        return Supervisor(self._engine)

    def doctor(self, *accounts: str | Iterable[str]) -> Diagnosis:
        """Test the configuration, the store, the scanners, and each account's connection and sign-in."""
        from postkeep.sync.doctor import examine

        findings = examine(self._engine, pick_accounts(accounts, list(self._engine.config.accounts)))
        checks: list[Check] = [{"subject": each.subject, "ok": each.ok, "detail": each.detail} for each in findings]
        return {"ok": all(check["ok"] for check in checks), "checks": checks}


def pick_accounts(asked: Iterable[str | Iterable[str]], known: list[str]) -> list[str]:
    """Those asked for, or else all."""
    names = [name for group in asked for name in ([group] if isinstance(group, str) else group)]
    for name in names:
        if name not in known:
            raise UsageError(f"There is no account `{name}`.{nearest(name, known) or ' See `postkeep account list`.'}")
    return list(dict.fromkeys(names)) or known
