"""How the words of a query match, and what a match is worth."""

import re
from math import log

from tantivy import Query

from postkeep.search import clauses, words
from postkeep.search.clauses import Clause
from postkeep.search.entries import SCHEMA
from postkeep.search.query import Words
from postkeep.search.snapshot import Snapshot

WEIGHTS = {
    "subject": 1.0,
    "from": 0.8,
    "to": 0.4,
    "cc": 0.2,
    "filename": 0.8,
    "body": 1.0,
    "documents": 0.7,
    "quoted": 0.15,
}
_OTHER_FORM = 0.7  # the worth of "meetings" to someone who typed "meeting"
_COMPLETIONS = 8  # how many completions of a prefix count towards the score; all of them match
_SENTENCE = 7  # characters without spaces from which a run is taken for several words

Pattern = tuple[frozenset[str], ...]  # consecutive terms, each as its forms; a form that ends in * is a prefix


class Matcher:
    def __init__(self, snapshot: Snapshot, languages: tuple[str, ...]) -> None:
        """With no languages, nothing is stemmed."""
        self._snapshot = snapshot
        self._languages = languages

    def match(self, node: Words) -> Clause:
        return self._compiled(node)[0]

    def pattern(self, node: Words) -> Pattern:
        """What to highlight."""
        return self._compiled(node)[1]

    def _compiled(self, node: Words) -> tuple[Clause, Pattern]:
        return self._snapshot.remember((node, self._languages), lambda: self._compile(node))

    def _compile(self, node: Words) -> tuple[Clause, Pattern]:
        terms = words.terms(node.text)
        fields = WEIGHTS if node.field is None else {node.field: 1.0}
        if not terms:
            return False, ()
        if node.prefix:
            spelled = [*terms[:-1], f"{terms[-1]}*"]
            return self._prefix(terms, fields), tuple(frozenset([term]) for term in spelled)
        if len(terms) > 1:
            return self._phrase(terms, fields), tuple(frozenset([term]) for term in terms)
        languages = () if node.quoted else self._languages
        forms = {field: self._snapshot.forms(terms[0], field, languages) for field in fields}
        return self._word(terms[0], forms, fields), (frozenset(terms).union(*forms.values()),)

    def _word(self, typed: str, forms: dict[str, dict[str, int]], fields: dict[str, float]) -> Clause:
        """Every form in every field is as rare as the word is, so that an odd form or a sparse field gains nothing."""
        total = self._snapshot.searcher.num_docs
        rarity = _rarity(max(sum(some.values()) for some in forms.values()), total)
        return clauses.some(
            Query.boost_query(
                Query.term_query(SCHEMA, field, form, "freq"),
                fields[field] * (1 if form == typed else _OTHER_FORM) * rarity / _rarity(frequency, total),
            )
            for field, some in forms.items()
            for form, frequency in some.items()
        )

    def _holding(self, terms: list[str], fields: dict[str, float]) -> dict[str, float]:
        frequency = self._snapshot.searcher.doc_freq
        return {field: weight for field, weight in fields.items() if all(frequency(field, term) for term in terms)}

    def _phrase(self, terms: list[str], fields: dict[str, float]) -> Clause:
        return clauses.some(
            Query.boost_query(Query.phrase_query(SCHEMA, field, list(terms)), weight)
            for field, weight in self._holding(terms, fields).items()
        )

    def _prefix(self, terms: list[str], fields: dict[str, float]) -> Clause:
        *whole, start = terms
        completions = {
            field: dict(self._snapshot.searcher.terms_with_prefix(field, start, limit=_COMPLETIONS))
            for field in self._holding(whole, fields)
        }
        completions = {field: some for field, some in completions.items() if some}
        if whole:
            return clauses.some(
                Query.boost_query(Query.regex_phrase_query(SCHEMA, field, [*whole, f"{start}.*"]), fields[field])
                for field in completions
            )
        if not completions:
            return False
        rest = (
            clauses.unscored(Query.fuzzy_term_query(SCHEMA, field, start, distance=0, prefix=True))
            for field, some in completions.items()
            if len(some) == _COMPLETIONS
        )
        return clauses.some([self._word(start, completions, fields), *rest])


def _rarity(frequency: int, total: int) -> float:
    """Tantivy's inverse document frequency."""
    frequency = min(frequency, total)
    return log(1 + (total - frequency + 0.5) / (frequency + 0.5))


def telling_parts(question: list[Words]) -> list[Words]:
    """What of a question's words is enough for a partial match. Codes and addresses stay whole."""
    parts: list[Words] = []
    for node in question:
        runs = words.UNSPACED_RUN.findall(node.text)
        if sum(map(len, runs)) >= _SENTENCE:
            parts += [Words(run[at : at + 2]) for run in runs for at in range(len(run) - 1)]
            parts += map(Words, words.terms(words.UNSPACED_RUN.sub(" ", node.text)))
        elif len(question) == 1:
            return []
        elif runs or node.prefix or re.search(r"\w[@._]\w|\d[^\w\s]+\d", node.text):
            parts.append(node)
        else:
            parts += [Words(term) for term in words.terms(node.text) if not words.is_filler(term)]
    return list(dict.fromkeys(parts))
