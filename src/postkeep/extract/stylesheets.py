"""Which declarations a document's style sheets give each of its elements, on a desktop screen."""

import re
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from postkeep.extract.css import without_comments

_SCREEN_WIDTH = 1024
_MAX_WORK = 50_000_000  # selectors times tags: about a second
_MAX_DECLARED = 20_000_000  # characters of declarations, over all elements

_BRACE = re.compile(r"""((?:[^{}"']|"[^"\n]*+"?|'[^'\n]*+'?)*+)([{}]|\Z)""")
_MATTERS = re.compile(
    r"display|visib|opacity|font(?:-size)?\s*+:|color|background|height|width|overflow|position|left|top|right|bottom"
    r"|indent|clip|transform|scale|filter|margin|white-space|\\",
    re.IGNORECASE,
)
_SELECTOR = re.compile(r"(?:[^,(\[]|\([^)]*+\)?|\[[^\]]*+\]?)++")
_NOT_AT_REST = re.compile(r"::|:(?:hover|active|focus|visited|target|before|after|first-l)")
_WIDTH = re.compile(r"\(\s*+(min|max)-(?:device-)?width\s*+:\s*+(\d{1,6})[\d.]*+(r?em)?[a-z\s]*+\)")
_ALWAYS = re.compile(r"\b(?:only|screen|all|and)\b|\(\s*+prefers-color-scheme\s*+:\s*+light\s*+\)")
_CLASS_LIKE = re.compile(r"[.:\[]")
_TYPE = re.compile(r"(?:^|[\s>+~])[a-zA-Z]")


class TooComplexError(Exception):
    """Matching would take too long, so what is hidden cannot be told."""


def sheet_styles(document: LexborHTMLParser, tags: int) -> dict[int, str]:
    """Declarations by element (its `mem_id`), the weakest first."""
    sheets = [node.text() for node in document.tags("style") if _media_applies(node.attributes.get("media") or "")]
    if not sheets:
        return {}
    css = "\n".join(sheets)
    rules = _common_rules(css) if len(css) < 20_000 else _rules(css)
    if len(rules) * tags > _MAX_WORK:
        raise TooComplexError
    found: dict[int, str] = {}
    declared = 0
    for selector, declarations in rules:
        try:
            matches = document.css(selector)
        except SelectolaxError:  # a browser drops such a rule too
            continue
        for node in matches:
            key = node.mem_id
            found[key] = style = found.get(key, "") + declarations
            declared += len(style)
            if declared > _MAX_DECLARED:
                raise TooComplexError
    return found


def _rules(css: str) -> list[tuple[str, str]]:
    """Each selector that bears on visibility with its declarations, in the order of the cascade."""
    rules = []
    blocks: list[tuple[str, bool]] = []  # what opened each, and whether it applies
    for text, brace in _BRACE.findall(without_comments(css).replace("<!--", " ").replace("-->", " ")):
        if brace == "{":
            prelude = text.rpartition(";")[2].strip()
            blocks.append((prelude, (not blocks or blocks[-1][1]) and _block_applies(prelude)))
        elif blocks:
            prelude, applies = blocks.pop()
            if applies and not prelude.startswith("@") and _MATTERS.search(text):
                selectors = [selector.strip() for selector in _SELECTOR.findall(prelude)]
                declarations = text + ";"
                rules += [(one, declarations) for one in selectors if one and not _NOT_AT_REST.search(one)]
    return sorted(rules, key=lambda rule: _specificity(rule[0]))


_common_rules = lru_cache(maxsize=128)(_rules)


def _specificity(selector: str) -> tuple[int, int, int]:
    return selector.count("#"), len(_CLASS_LIKE.findall(selector)), len(_TYPE.findall(selector))


def _block_applies(prelude: str) -> bool:
    prelude = prelude.lower()
    if prelude.startswith("@media"):
        return _media_applies(prelude.removeprefix("@media"))
    return not prelude.startswith("@") or (prelude.startswith(("@supports", "@layer")) and " not " not in prelude)


def _media_applies(queries: str) -> bool:
    return not queries or any(map(_query_applies, queries.lower().split(",")))


def _query_applies(query: str) -> bool:
    query = query.strip()
    negated = query.startswith("not ")
    query = query.removeprefix("not ")
    fits = all(
        (int(number) * (16 if em else 1) <= _SCREEN_WIDTH) == (bound == "min")
        for bound, number, em in _WIDTH.findall(query)
    )
    return (fits and not _ALWAYS.sub("", _WIDTH.sub("", query)).strip()) != negated
