"""Searching and reading, within the caller's scope."""

from typing import get_args

from postkeep.access import documents, feed, messages, results, searching
from postkeep.access.ordering import Page
from postkeep.api.base import Facet
from postkeep.errors import UsageError
from postkeep.search.grouping import MAX_GROUPS, By


class Reading(Facet):
    def search(
        self,
        query: str = "",
        *,
        limit: int = 20,
        offset: int = 0,
        mode: results.Mode = "auto",
        sort: results.Sort = "relevance",
        threads: bool = False,
    ) -> results.SearchResult:
        """One page of hits. An empty query lists the newest mail. With `threads`, each thread gives its best hit."""
        choose("mode", mode, get_args(results.Mode))
        choose("sort", sort, get_args(results.Sort))
        return self._view(lambda view: searching.search(view, query, mode, sort, Page(limit, offset, threads)))

    def count(self, query: str = "", *, by: By | None = None, limit: int = MAX_GROUPS) -> results.CountResult:
        """How many messages match with every word, in all and in up to `limit` groups."""
        choose("by", by, (*get_args(By), None))
        return self._view(lambda view: searching.count(view, query, by, max(1, limit)))

    def show(self, id: str, *, original: bool = False) -> results.Message:
        """One message. With `original`, nothing is redacted."""
        return self._view(lambda view: (messages.original if original else messages.show)(view, id))

    def thread(self, id: str, *, limit: int | None = None, offset: int = 0) -> results.Thread:
        """The thread of a message, oldest first."""
        return self._view(lambda view: messages.thread(view, id, limit, offset))

    def raw(self, id: str) -> bytes:
        """A message's bytes as they came, not redacted."""
        return self._view(lambda view: messages.raw(view, id))

    def documents_list(self, query: str = "") -> results.DocumentList:
        """The attachments of the messages that match, and the files inside them."""
        return self._view(lambda view: documents.listing(view, query))

    def documents_text(self, id: str, *, page: int | None = None) -> results.DocumentText:
        """A document's redacted text. Pages count from 1, and a form feed stands between them."""
        return self._view(lambda view: documents.text(view, id, page))

    def documents_get(self, id: str) -> tuple[results.DocumentInfo, bytes]:
        """A document's own bytes, not redacted."""
        return self._view(lambda view: documents.content(view, id))

    def changes(self, cursor: int | None = 0, *, limit: int = 1000) -> results.Changes:
        """Messages added, redacted again or erased since `cursor`, with the cursor to pass next time."""
        return self._view(lambda view: feed.changes(view, cursor or 0, limit))


def choose(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise UsageError(f"`{name}` must be one of {', '.join(map(str, filter(None, choices)))}.")
