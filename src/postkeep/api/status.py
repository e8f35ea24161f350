"""How the store is doing, and proof that it is whole."""

from collections import Counter

from typing_extensions import TypedDict

from postkeep import upkeep
from postkeep.access.view import View
from postkeep.api.base import Facet
from postkeep.api.reports import ListedProblem, listed
from postkeep.model import Progress, no_progress
from postkeep.store import documents, extractions, folders, messages, problems, raws


class FolderStatus(TypedDict):
    name: str
    role: str | None
    messages: int


class AccountStatus(TypedDict):
    name: str
    folders: list[FolderStatus]
    skipped: int
    failed: int


class StoreStatus(TypedDict):
    ok: bool
    home: str
    messages: int
    accounts: list[AccountStatus]
    documents: dict[str, int]  # by status
    waiting_messages: int  # for the backfill
    waiting_documents: int
    withheld: list[str]
    store_bytes: int
    index_bytes: int


class Problems(TypedDict):
    problems: list[ListedProblem]


class Verified(TypedDict):
    ok: bool
    checked: int
    damaged: list[str]  # messages with a copy that does not match its hash
    index_rebuilt: bool


class Status(Facet):
    def status(self) -> StoreStatus:
        engine = self._engine
        waiting = upkeep.backlog(engine) if engine.exists else (0, 0)

        def describe(view: View) -> StoreStatus:
            return {
                "ok": True,
                "home": str(engine.home),
                "messages": messages.count(view.db),
                "accounts": _accounts(view),
                "documents": documents.count_by_status(view.db),
                "waiting_messages": waiting[0],
                "waiting_documents": waiting[1],
                "withheld": list(messages.keys(view.db, extractions.withheld(view.db)).values()),
                "store_bytes": engine.store.size() if engine.exists else 0,
                "index_bytes": engine.index.size() if engine.exists else 0,
            }

        return self._view(describe)

    def problems(self, account: str | None = None) -> Problems:
        """What was seen and not stored, with the reasons."""
        found = self._view(lambda view: problems.every(view.db, account))
        return {"problems": [listed(each, self._engine.guard) for each in found]}

    def verify(self, *, progress: Progress = no_progress) -> Verified:
        """Check every stored copy against its hash, and the index against the store. A faulty index is rebuilt."""
        engine = self._engine
        if not engine.exists:
            return {"ok": True, "checked": 0, "damaged": [], "index_rebuilt": False}
        after, checked, damaged = 0, 0, set[str]()
        while True:
            with engine.store.read() as db:
                page, bad = raws.damaged(db, after)
                damaged.update(messages.keys(db, [raw.message for raw in bad]).values())
            if not page:
                break
            after, checked = page[-1].id, checked + len(page)
            progress("Checking mail", checked, None)
        sound = engine.index.is_intact() and self._view(_index_is_whole, complete=True)
        if not sound:
            engine.index.rebuild(progress)
        return {"ok": not damaged, "checked": checked, "damaged": sorted(damaged), "index_rebuilt": not sound}


def _index_is_whole(view: View) -> bool:
    return view.head != view.snapshot.position or view.snapshot.searcher.num_docs == messages.count(view.db)


def _accounts(view: View) -> list[AccountStatus]:
    sizes = folders.sizes(view.db)
    counts = Counter({(account, kind): number for account, kind, number in problems.counts(view.db)})
    every = view.sight.folders.values()
    return [
        {
            "name": name,
            "folders": [
                {"name": view.guard.name(each.name), "role": each.role, "messages": sizes.get(each.id, 0)}
                for each in every
                if each.account == name
            ],
            "skipped": counts[name, "skipped"],
            "failed": counts[name, "failed"],
        }
        for name in sorted({*view.config.accounts, *(each.account for each in every), *(name for name, _ in counts)})
    ]
