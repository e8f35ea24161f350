"""All that search may ask of an occurrence, as a folder and a few bits."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from postkeep import model
from postkeep.store.database import Session
from postkeep.store.folders import StoredFolder

SEEN, FLAGGED, DRAFT, GONE, SPAM, CLEARED = 1, 2, 4, 8, 16, 32


class Place(NamedTuple):
    folder: int
    bits: int

    def is_junk(self, folder: StoredFolder) -> bool:
        """Judged spam, or lying in the junk folder without the owner's word that it is good."""
        return bool(self.bits & SPAM) or (folder.role == "junk" and not self.bits & CLEARED)


@lru_cache(maxsize=4096)
def _place(folder: int, flags: str, gone: int, verdict: str | None, stage: str | None) -> Place:
    held = flags.split()
    return Place(
        folder,
        SEEN * (model.SEEN in held)
        | FLAGGED * (model.FLAGGED in held)
        | DRAFT * (model.DRAFT in held)
        | GONE * gone
        | SPAM * (verdict == "spam")
        | CLEARED * (verdict == "ham" and stage == "owner"),
    )


def of_messages(db: Session, messages: list[int]) -> dict[int, set[Place]]:
    found = defaultdict(set)
    for row in db.rows(
        "SELECT o.message, o.folder, o.flags, o.gone, v.verdict, v.stage FROM occurrences o "
        "JOIN folders f ON f.id = o.folder "
        "LEFT JOIN verdicts v ON v.message = o.message AND v.account = f.account WHERE o.message IN ?",
        messages,
    ):
        found[row[0]].add(_place(*row[1:]))
    return found


def verdicts(db: Session, messages: list[int]) -> dict[int, list[tuple[str, str, str, float | None]]]:
    """For each message: the account, verdict, stage and score of each verdict."""
    found = defaultdict(list)
    for row in db.rows(
        "SELECT message, account, verdict, stage, score FROM verdicts WHERE message IN ? ORDER BY 2", messages
    ):
        found[row[0]].append(row[1:])
    return found
