"""Putting a plan's matches in order. The order is total, so pages never overlap and every node answers alike."""

from typing import NamedTuple

from postkeep.search import clauses
from postkeep.search.clauses import Clause
from postkeep.search.plan import Plan
from postkeep.search.snapshot import Snapshot


class Ranked(NamedTuple):
    message: int
    score: float | None
    partial: bool


class Ranking(NamedTuple):
    best: list[Ranked]
    total: int  # all that paging reaches
    complete: int  # those of them that match every word


def by_date(plan: Plan, wanted: int) -> Ranking:
    found = plan.snapshot.searcher.search(clauses.query(plan.complete), wanted, order_by_field="date")
    count = int(found.count)  # type: ignore[attr-defined]
    return Ranking([Ranked(message, None, False) for message in plan.snapshot.numbers("id", found.hits)], count, count)


def by_relevance(plan: Plan, wanted: int) -> Ranking:
    """Messages with every word come first, then those with some."""
    if not plan.is_scored:
        return by_date(plan, wanted)
    first, complete = best(plan.snapshot, plan.complete, wanted)
    rest, partial = best(plan.snapshot, plan.partial, wanted - len(first))
    ranked = [Ranked(*each, partial=False) for each in first] + [Ranked(*each, partial=True) for each in rest]
    return Ranking(ranked, complete + partial, complete)


def best(snapshot: Snapshot, clause: Clause, wanted: int) -> tuple[list[tuple[int, float]], int]:
    """The best messages with their scores, the newer first among equals; and how many match in all."""
    if clause is False:
        return [], 0
    query, depth = clauses.query(clause), wanted + 64
    if wanted <= 0:
        return [], snapshot.count(query)
    while True:
        found = snapshot.searcher.search(query, depth)
        hits = found.hits
        if len(hits) < depth or hits[-1][0] < hits[wanted - 1][0]:
            break
        depth *= 16  # the last place is tied with messages that were cut off
    hits = [hit for hit in hits if hit[0] >= hits[min(wanted, len(hits)) - 1][0]]
    order = zip((score for score, _ in hits), snapshot.numbers("date", hits), snapshot.numbers("id", hits), strict=True)
    return [(message, score) for score, _, message in sorted(order, reverse=True)[:wanted]], found.count  # type: ignore[attr-defined]
