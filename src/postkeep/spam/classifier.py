"""Reaching verdicts: examining stored mail, and recording what was found.

Examining reads raw mail and may wait for the sidecar, so it happens outside any transaction. Recording reads the
verdict and the copies afresh under the write lock, so a mark or a move made meanwhile is never overwritten. A sidecar's
failure leaves the earlier score in place, and no score is never a score of zero.
"""

import time
from collections.abc import Collection, Mapping
from copy import copy
from typing import Literal

from msgspec import Struct

from postkeep.spam import authority, originals
from postkeep.spam.profiles import Profile
from postkeep.spam.signals import Signals, read_signals
from postkeep.store import learners, mutations, verdicts
from postkeep.store.database import Database, Session
from postkeep.store.verdicts import Key, Lesson, Verdict, Word

_PROMPT_ATTEMPTS = 5  # after this many failures on one message, the sidecar is asked about it ever more rarely
_LONGEST_WAIT = 24 * 3600


class Opinion(Struct, frozen=True, gc=False):
    scorer: str
    spam: bool
    score: float
    threshold: float | None
    rules: tuple[str, ...] = ()


class Finding(Struct, frozen=True, gc=False):
    signals: Signals
    opinion: Opinion | None = None
    sidecar: Literal["done", "unasked", "failed"] = "done"  # done: it has answered, or has no part in this


def examine(store: Database, profile: Profile, messages: list[int], ask: Collection[int] = ()) -> dict[int, Finding]:
    """What headers and scorers make of these messages. Only those in `ask` are sent to the sidecar."""
    ask = ask if profile.has_sidecar else ()
    unasked: Literal["done", "unasked"] = "unasked" if profile.has_sidecar else "done"
    found = {}
    for group in originals.read(store, messages, profile.settings.sidecar_max_bytes if ask else 0):
        answers = _ask(profile, [each for each in group if each[0] in ask]) if ask else {}
        for message, raw, _ in group:
            answer = answers.get(message, unasked)
            if isinstance(answer, Opinion):
                found[message] = Finding(read_signals(raw), answer)
            else:
                found[message] = Finding(read_signals(raw), _learners_opinion(profile, raw), answer)
    return found


def _ask(
    profile: Profile, group: list[tuple[int, bytes, bool]]
) -> dict[int, Opinion | Literal["done", "unasked", "failed"]]:
    from postkeep.spam.sidecars import NoScan, Scan, configured

    sidecar = configured(profile.settings)
    answers: dict[int, Opinion | Literal["done", "unasked", "failed"]] = {message: "done" for message, _, _ in group}
    sendable = {message: raw for message, raw, whole in group if whole}
    for message, scan in zip(sendable, sidecar.scan(list(sendable.values())), strict=True):
        if isinstance(scan, Scan):
            answers[message] = Opinion(sidecar.name, scan.spam, scan.score, scan.threshold, scan.rules)
        elif scan is not NoScan.DECLINED:
            answers[message] = "failed" if scan is NoScan.FAILED else "unasked"
    return answers


def _learners_opinion(profile: Profile, raw: bytes) -> Opinion | None:
    if profile.learner is None or not raw:
        return None
    score = profile.learner.score(raw)
    return Opinion("learner", score > profile.learner.threshold, score, profile.learner.threshold)


def record(
    db: Session,
    profile: Profile,
    messages: list[int],
    findings: Mapping[Key, Finding],
    *,
    run: int | None = None,
    marks: Mapping[Key, str] | None = None,
) -> dict[Key, Verdict]:
    """Bring the verdicts on these messages up to date, in every account, and return them."""
    earlier, placed = verdicts.get(db, messages), verdicts.copies(db, messages)
    moves = verdicts.last_moves(db, [message for message, _ in earlier])
    dates = verdicts.dates(db, [key[0] for key in findings if key not in earlier])
    acting = profile.settings.move_to_junk or profile.settings.mark_read
    settled: dict[Key, Verdict] = {}
    lessons = corrections = 0
    # A verdict whose copies have all left the account is settled too, or it would wait for the sidecar for ever.
    for key in {**earlier, **placed}:
        old, finding, copies = earlier.get(key), findings.get(key), placed.get(key, [])
        if old is not None:
            row = copy(old)
        elif finding is not None:
            row = Verdict(*key, dates[key[0]], due=int(acting and any(each.arrived for each in copies)))
        else:
            continue  # a copy that came a moment ago: its own entry in the change log will bring it here
        if finding is not None:
            _take(row, finding, profile)
        if marks and key in marks:
            row.mark = marks[key]
        authority.decide(row, copies, moves.get(key))
        if finding is not None and not row.waiting:
            row.profile, row.run = profile.name, run
        settled[key] = row
        if old and old.verdict == "spam" != row.verdict:
            _withdraw_actions(db, row)
        if row.lesson and row.lesson != (old.lesson if old else 0):
            lessons += 1
            corrections += abs(row.lesson) == Lesson.OWNER_SPAM
    verdicts.save(db, ((earlier.get(key), row) for key, row in settled.items()))
    if lessons:
        learners.add_news(db, lessons, corrections)
    return settled


def _withdraw_actions(db: Session, row: Verdict) -> None:
    asked = mutations.of_messages(db, row.account, [row.message])[row.message]
    mutations.withdraw(db, [each.id for each in asked if each.cause == "spam"])


def _take(row: Verdict, finding: Finding, profile: Profile) -> None:
    row.flagged, row.notes = int(finding.signals.spam), "\n".join(finding.signals.notes)
    row.waiting = int(finding.sidecar != "done")
    if not row.waiting:
        row.attempts = row.retry_at = 0
    elif finding.sidecar == "failed":
        row.attempts += 1
        if row.attempts >= _PROMPT_ATTEMPTS:
            row.retry_at = int(time.time()) + min(2**row.attempts, _LONGEST_WAIT)
    if row.waiting and row.opinion:
        return
    row.profile = profile.name
    if (opinion := finding.opinion) is None:
        row.scorer = row.opinion = row.score = row.threshold = None
        row.rules = ""
    else:
        word: Word = "spam" if opinion.spam else "ham"
        row.scorer, row.opinion, row.score, row.threshold = opinion.scorer, word, opinion.score, opinion.threshold
        row.rules = "\n".join(opinion.rules)
