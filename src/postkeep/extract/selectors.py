"""Matching CSS selectors within a budget.

Lexbor backtracks over combinators, so that "x div div div div" takes time to the fifth power of the nesting. It is
given one compound selector at a time, and the combinators are followed here, visiting each node once.
"""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

_MAX_WORK = 100_000_000  # in tests of one node by Lexbor: about a second
_PYTHON_STEP = 30  # in the same unit
_STEP = re.compile(r"\s*+([>+~]?)\s*+((?:[^\s>+~(\[\\]|\\.|\[[^\]]*+\]|\((?:[^()]|\([^()]*+\))*+\)|[(\[])++)")
_ARGUMENT = re.compile(r":(?!nth-[\w-]++\([\w\s+-]{1,12}\))[\w-]++\((.*)", re.DOTALL)
_INNER_SEARCH = re.compile(r"~|\(|(?<![\s,])\s++(?![,)])")


class TooComplexError(Exception):
    """Matching would take too long, so what is hidden cannot be told."""


class Matcher:
    def __init__(self, document: LexborHTMLParser, tags: int) -> None:
        self._document = document
        self._tags = tags
        self._work = 0

    def is_affordable(self, selector: str) -> bool:
        return "(" not in selector or self._cost(selector) < _MAX_WORK // 4

    def select(self, selector: str) -> list[LexborNode]:
        found: list[LexborNode] = []
        for index, (combinator, compound) in enumerate(_STEP.findall(selector)):
            self.spend(self._cost(compound))
            try:
                candidates = self._document.css(compound)
            except SelectolaxError:  # a browser drops such a rule too
                return []
            found = self._related(candidates, combinator, found) if index else candidates
            self.spend(_PYTHON_STEP * len(candidates))
            if not found:
                break
        return found

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > _MAX_WORK:
            raise TooComplexError

    def _cost(self, compound: str) -> int:
        """Pseudo-classes such as :has() and :nth-child() search again from every node."""
        if "(" not in compound:
            return self._tags + 1000
        argument = _ARGUMENT.search(compound)
        searches = compound.lower().count(":has(") + (len(_INNER_SEARCH.findall(argument[1])) if argument else 0)
        searches += ":nth-" in compound.lower()
        return int(self._tags * (self._tags // 10 + 2) ** min(searches, 20)) + 1000

    def _related(self, candidates: list[LexborNode], combinator: str, anchors: list[LexborNode]) -> list[LexborNode]:
        """The candidates that have an anchor as their parent (>), ancestor, or next (+) or any (~) earlier sibling."""
        step = _earlier_sibling if combinator in ("+", "~") else _parent
        known = dict.fromkeys((anchor.mem_id for anchor in anchors), True)
        if combinator in (">", "+"):
            return [node for node in candidates if (other := step(node)) is not None and other.mem_id in known]
        related = []
        for node in candidates:
            passed = []
            other = step(node)
            while other is not None and other.mem_id not in known:
                passed.append(other.mem_id)
                other = step(other)
            reaches = other is not None and known[other.mem_id]
            known.update(dict.fromkeys(passed, reaches))
            self.spend(_PYTHON_STEP * len(passed))
            if reaches:
                related.append(node)
        return related


def _parent(node: LexborNode) -> LexborNode | None:
    return node.parent


def _earlier_sibling(node: LexborNode) -> LexborNode | None:
    other = node.prev
    while other is not None and not other.is_element_node:
        other = other.prev
    return other
