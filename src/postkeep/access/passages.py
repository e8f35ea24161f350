"""The passages of messages: those that get vectors, and those that a caller gets for a query."""

from collections.abc import Iterator
from functools import partial

from postkeep.access import ordering, results
from postkeep.access.view import Mail, View
from postkeep.errors import UsageError
from postkeep.redact import PLACEHOLDER
from postkeep.search import clauses, passages, snippets, words
from postkeep.search.matching import Matcher, Pattern
from postkeep.search.passages import Passage
from postkeep.search.query import Words
from postkeep.store import vectors
from postkeep.store.documents import Carried

MOST = 2000  # passages of one message with all its attachments
_OPENING = 600  # characters of a quoted message that are looked at
_PROBE = slice(3, 11)  # of their words: enough to tell a message, after its greeting

_Pages = dict[int, tuple[Carried, list[str]]]  # by document


def cut(view: View, mail: list[Mail]) -> dict[int, list[Passage]]:
    carried = view.carried(mail)
    return {each.row.id: _cut(view, each, _pages(view, carried.get(each.row.id, []))) for each in mail}


def find(view: View, query: str, mode: results.Mode, page: ordering.Page, each: int | None) -> results.Passages:
    if each is not None and each < 1:
        raise UsageError("`each` must be at least 1, or None for all of a message's passages.")
    plan = view.plan(query)
    order = ordering.of_query(view, plan, query, mode, "relevance")
    ranked, next_offset = ordering.turn_to(view, order, page)
    scores = {hit.message: hit.score for hit in ranked.best}
    loaded = view.load(list(scores), reread=False)
    carried, patterns = view.carried(loaded), plan.patterns(partial=bool(plan.parts))
    found: list[results.Passage] = []
    for mail in loaded:
        pages, heading = _pages(view, carried.get(mail.row.id, [])), view.heading(mail)
        some = _cut(view, mail, pages)
        if each is not None:
            some = _best_first(view, mail, some, patterns, order)[:each]
        for document, number, start, end in (passage.span for passage in some):
            text = (pages[document][1][number - 1] if document else mail.reading.text)[start:end]
            shown: results.Passage = {**heading, "text": passages.plain(text), "score": scores[mail.row.id]}  # type: ignore[typeddict-item]
            if document:
                file = pages[document][0]
                shown["document"] = {
                    "id": file.document.key,
                    "filename": view.guard.text(file.filename),
                    "page": number,
                }
            found.append(shown)
    return {"passages": found, "next_offset": next_offset, "mode": order.mode, "coverage": ordering.coverage(view)}


def _best_first(
    view: View, mail: Mail, some: list[Passage], patterns: list[Pattern], order: ordering.Order
) -> list[Passage]:
    """By the share of the words that each holds, and by its meaning where that is known."""
    near: dict[int, float] = {}
    if order.target and (stored := vectors.of_messages(view.db, [mail.row.id])[mail.row.id]):
        from postkeep.search.encoders import unpack

        similarities = (unpack([each.vector for each in stored]) * order.target.vector).sum(1).tolist()
        near = dict(zip((each.digest for each in stored), similarities, strict=True))

    def score(passage: Passage) -> float:
        return snippets.variety(snippets.find(passage.text, patterns)) / max(1, len(patterns)) + near.get(
            passage.digest, 0
        )

    return sorted(some, key=score, reverse=True)


def _pages(view: View, files: list[Carried]) -> _Pages:
    """Scanned whole, in case the rules have grown since they were read: a passage could cut a secret in two."""
    distinct = {file.document.id: file for file in reversed(files)}
    return {id: (file, list(_scanned(view, file))) for id, file in reversed(distinct.items())}


def _scanned(view: View, file: Carried) -> Iterator[str]:
    left = passages.MOST * passages.SIZE
    for page in view.pages(file.document):
        if left > 0:
            yield view.guard.redactor.text(page)
        left -= len(page)


def _cut(view: View, mail: Mail, pages: _Pages) -> list[Passage]:
    found = passages.of_reading(mail.reading, partial(_is_stored, view))
    for document, (file, some) in pages.items():
        if len(found) < MOST:
            found += passages.of_document(document, view.guard.text(file.filename), some)
    return found[:MOST]


def _is_stored(view: View, quoted: str) -> bool:
    """Whether some message has this as its own text. Headers cannot tell, since a reply may quote any ancestor."""
    terms = words.terms(PLACEHOLDER.sub(" ", quoted[:_OPENING]))
    probe = Words(" ".join(terms[_PROBE] if len(terms) >= _PROBE.stop else terms), quoted=True)
    matcher = Matcher(view.snapshot, ())
    source = clauses.every([matcher.match(probe), matcher.outside_tail([probe], all_of_them=True)])
    return source is not False and view.snapshot.count(clauses.query(source)) > 0
