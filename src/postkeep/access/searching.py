"""Search hits and counts, as a caller gets them."""

from postkeep import model
from postkeep.access import results
from postkeep.access.view import Mail, View
from postkeep.errors import UsageError
from postkeep.search import clauses, grouping, ranking, snippets
from postkeep.search.clauses import Clause
from postkeep.search.matching import Pattern
from postkeep.search.plan import Plan
from postkeep.store.documents import Carried

MAX_LIMIT = 10_000
_MAX_OFFSET = 100_000_000


def search(
    view: View, query: str, limit: int, offset: int, mode: results.Mode, sort: results.Sort
) -> results.SearchResult:
    if not 1 <= limit <= MAX_LIMIT or not 0 <= offset <= _MAX_OFFSET:
        raise UsageError(f"The limit must be from 1 to {MAX_LIMIT:,}, and the offset from 0 to {_MAX_OFFSET:,}.")
    plan = view.plan(query)
    wanted = max(1, min(offset + limit, view.snapshot.searcher.num_docs))
    ranked = (ranking.by_date if sort == "date" else ranking.by_relevance)(plan, wanted)
    return {
        "hits": _hits(view, plan, ranked.best[offset:]),
        "total": ranked.total,
        "complete": ranked.complete,
        "next_offset": offset + limit if offset + limit < ranked.total else None,
        "mode": "lexical",
        "hidden_junk": _count(view, plan.hidden_junk),
        "waiting": _count(view, plan.waiting),
    }


def count(view: View, query: str, by: grouping.By | None, limit: int = grouping.MAX_GROUPS) -> results.CountResult:
    plan = view.plan(query)
    result: results.CountResult = {
        "count": _count(view, plan.complete),
        "hidden_junk": _count(view, plan.hidden_junk),
        "waiting": _count(view, plan.waiting),
    }
    if by:
        result["groups"] = [
            {"key": view.guard.name(key), "count": number} for key, number in grouping.groups(plan, by, limit)
        ]
    return result


def _count(view: View, clause: Clause) -> int:
    return 0 if clause is False else view.snapshot.count(clauses.query(clause))


def _hits(view: View, plan: Plan, ranked: list[ranking.Ranked]) -> list[results.Hit]:
    ranks = {each.message: each for each in ranked}
    patterns = {partial: plan.patterns(partial=partial) for partial in {each.partial for each in ranked}}
    loaded = view.load(list(ranks), reread=False)
    carried = view.carried(loaded)
    hits = []
    for mail in loaded:
        rank, files = ranks[mail.row.id], carried.get(mail.row.id, [])
        snippet, document = _snippet(view, mail, files, patterns[rank.partial])
        hit: results.Hit = {
            **view.heading(mail),  # type: ignore[typeddict-item]
            "snippet": snippet,
            "highlights": [
                [match.start, match.end] for match in snippets.apart(snippets.find(snippet, patterns[rank.partial]))
            ],
            "score": rank.score,
            "partial": rank.partial,
            "folders": list(
                dict.fromkeys(view.guard.name(view.sight.folders[each.folder].name) for each in mail.occurrences)
            ),
            "unread": not any(model.SEEN in each.flags for each in mail.occurrences),
            "gone": all(each.gone for each in mail.occurrences),
            "has_attachments": bool(files),
        }
        if document:
            hit["document"] = document
        hits.append(hit)
    return hits


def _snippet(view: View, mail: Mail, files: list[Carried], patterns: list[Pattern]) -> tuple[str, results.Found | None]:
    """From the trimmed reading, unless an attachment's page or the trimmed-off text shows more of the words."""
    text, source = mail.reading.text[: mail.reading.cut], None
    matches = snippets.find(text, patterns)
    for file in files:
        if snippets.variety(matches) < len(patterns):
            for number, page in enumerate(view.pages(file.document), 1):
                if snippets.variety(found := snippets.find(page, patterns)) > snippets.variety(matches):
                    text, matches, source = page, found, (file, number)
    if not matches and (found := snippets.find(rest := mail.reading.text[mail.reading.cut :], patterns)):
        text, matches = rest, found
    if source is None:
        return view.guard.text(snippets.excerpt(text, matches)), None
    file, number = source
    text = view.guard.redactor.text(text)  # whole, in case the rules have grown since: an excerpt could cut a secret
    snippet = view.guard.text(snippets.excerpt(text, snippets.find(text, patterns)))
    return snippet, {"id": file.document.key, "filename": view.guard.text(file.filename), "page": number}
