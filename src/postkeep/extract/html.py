"""HTML to the text that a reader would see.

What is hidden is dropped, since that is how mail smuggles instructions to an agent. Paragraphs, lists, table rows and
link targets are kept, a blockquote becomes "> " lines, and an inline tag never splits a word.
"""

import re
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from postkeep.extract import layout, limits
from postkeep.extract.css import Look, parse_colour, restyle
from postkeep.extract.layout import BREAK, CELL, LINE, PARAGRAPH, QUOTE, SPACE, UNQUOTE
from postkeep.extract.nesting import HARMLESS_TAGS, affordable_length
from postkeep.extract.selectors import TooComplexError
from postkeep.extract.stylesheets import sheet_styles

_UNSEEN = "head title script style template iframe noembed noframes datalist rp desc metadata defs xml"
_LINES = (
    "div address article aside caption center dd details dialog dt fieldset figcaption footer form header legend main "
    "nav option section summary table tr"
)
_PARAGRAPHS = "p h1 h2 h3 h4 h5 h6 dl figure hr"
_SPECIAL = "a img li ol ul td th pre xmp listing textarea blockquote input"
# What stands before and after the content of each element that is not simply inline.
_MARKS = (
    dict.fromkeys(_LINES.split(), LINE)
    | dict.fromkeys(_PARAGRAPHS.split(), PARAGRAPH)
    | dict.fromkeys([*_UNSEEN.split(), *_SPECIAL.split()], "?")
)
_UNSEEN_TAGS = frozenset(_UNSEEN.split())
_PRESENTATIONAL = frozenset(("hidden", "color", "bgcolor", "background", "text", "size", "href", "popover"))
_BLOCK_DISPLAYS = ("block", "flex", "grid", "list-item", "table", "table-row")
_KEEPS_LINES = ("pre", "pre-wrap", "pre-line", "break-spaces")
_MAX_LINK = 500  # longer targets are trackers' payloads
_MAX_LIST_INDENT = 8
_SCHEME = re.compile(r"(?:https?://(?:www\.)?|ftp://|mailto:|tel:)", re.IGNORECASE)
_TINY = re.compile(r"(?:^|[;\s])(?:max-)?(?:width|height)\s*:\s*\d(?:px)?\s*(?:[;!]|$)")


def html_to_text(html: str, defects: list[str] | None = None) -> str:
    """The readable text of `html`. If a limit cuts it short, `defects` is told."""
    defects = [] if defects is None else defects
    tags = html.count("<")
    if (tags > HARMLESS_TAGS or len(html) > 100_000) and (length := affordable_length(html)) < len(html):
        defects.append(limits.HTML_TOO_COMPLEX)
        html = html[:length]
    document = LexborHTMLParser(html)
    try:
        styles = sheet_styles(document, min(tags, limits.MAX_TAGS))
    except TooComplexError:
        defects.append(limits.HTML_TOO_COMPLEX)
        return ""
    return layout.render(_Writer(styles).write(document.root))


class _Writer:
    """Walks a document, and writes its visible text among layout marks."""

    def __init__(self, styles: dict[int, str]) -> None:
        self._styles = styles
        self._out: list[str] = []
        self._lists: list[int | None] = []  # the next number of each open list; None for bullets
        self._last_cell = 0  # where the latest table cell starts in the output
        self._last_link = 0

    def write(self, node: LexborNode | None) -> str:
        # One loop, with the commonest cases in line: it runs for every node of every HTML message.
        styles, write = self._styles, self._out.append
        look, as_is = Look(), True
        stack: list[tuple[LexborNode, Look, bool, Any]] = []
        while True:
            if node is None:
                if not stack:
                    return "".join(self._out)
                node, look, as_is, closer = stack.pop()
                if closer.__class__ is str:
                    write(closer)
                else:
                    closer[0](*closer[1:])
            elif (tag := node.tag) == "-text":
                write(node.text_content or "" if as_is else _styled(node.text_content or "", look))
            elif tag == "br":
                write(BREAK)
            elif tag and tag != "-comment":
                mark, inner = _MARKS.get(tag, ""), look
                attributes = node.attributes
                if attributes or styles or tag == "dialog":
                    style = attributes.get("style") or ""
                    if styles:
                        style = styles.get(node.mem_id, "") + style
                    if not _PRESENTATIONAL.isdisjoint(attributes) or tag == "dialog":
                        style = _presentational_style(tag, attributes) + style
                    if style:
                        box = restyle(look, style)
                        if box is None:
                            node = node.next
                            continue
                        inner = box.look
                        if (box.tight and tag == "p") or (not mark and box.display in _BLOCK_DISPLAYS):
                            mark = LINE
                        elif mark == LINE and box.display.startswith("inline"):
                            mark = "" if box.display == "inline" else " "
                closer = mark
                if mark == "?":
                    if tag in _UNSEEN_TAGS:
                        node = node.next
                        continue
                    inner, closer = self._open(tag, attributes, inner)
                else:
                    write(mark)
                stack.append((node, look, as_is, closer))
                if inner is not look:
                    look, as_is = inner, inner.seen and inner.white_space not in _KEEPS_LINES
                node = node.first_child
                continue
            node = node.next

    def _open(self, tag: str, attributes: dict[str, str | None], look: Look) -> tuple[Look, Any]:
        """Start an element that needs more than a mark. What closes it is a mark, or a method and its arguments."""
        out = self._out
        if tag == "a":
            return look, (self._close_link, len(out), attributes.get("href") or "")
        if tag == "blockquote":
            # Gmail also indents with a blockquote, but one without a border.
            style = (attributes.get("style") or "").replace(" ", "")
            if "border:none" in style and "border-left" not in style and "type" not in attributes:
                out.append(LINE)
                return look, LINE
            out.append(QUOTE)
            return look, UNQUOTE
        if tag in ("td", "th"):
            self._last_cell = len(out)
            out.append(CELL)
            return look, (self._close_cell, len(out))
        if tag in ("ul", "ol"):
            start = attributes.get("start") or ""
            self._lists.append((int(start) if start.isdecimal() and len(start) < 9 else 1) if tag == "ol" else None)
            out.append(LINE)
            return look, (self._close_list,)
        if tag == "li":
            out.append(LINE)
            return look, (self._close_item, len(out))
        if tag in ("img", "input"):
            out.append(_label(tag, attributes) if look.visibility else "")
            return look, ""
        out.append(LINE)
        return look._replace(white_space="pre"), LINE

    def _close_list(self) -> None:
        self._lists.pop()
        self._out.append(LINE)

    def _close_item(self, start: int) -> None:
        out, lists = self._out, self._lists
        bullet = "-"
        if lists and lists[-1] is not None:
            bullet = f"{lists[-1]}."
            lists[-1] += 1
        for index in range(start, min(start + 200, len(out))):
            if content := out[index].lstrip(layout.BLANK):
                out[index] = SPACE * 2 * min(len(lists) - 1, _MAX_LIST_INDENT) + f"{bullet} {content}"
                break
        out.append(LINE)

    def _close_cell(self, start: int) -> None:
        """A cell that holds one line stays in its row, even if that line is a block."""
        out = self._out
        if self._last_cell < start:
            content = "".join(out[start:])
            line = content.strip(layout.BLANK)
            out[start:] = [content if layout.has_break(line) else line]

    def _close_link(self, start: int, target: str) -> None:
        target = "".join(target.split())
        scheme = _SCHEME.match(target)
        if scheme is None or len(target) > _MAX_LINK or start < self._last_link or not target.isprintable():
            return
        out = self._out
        self._last_link = len(out)
        content = "".join(out[start:])
        label = content.rstrip(layout.BLANK)
        place = target[scheme.end() :].rstrip("/")
        if scheme[0].lower() == "mailto:":
            place = target = place.partition("?")[0]
        elif scheme[0].lower() == "tel:" and any(map(str.isdigit, label)):
            return
        if label and place.lower() not in label.lower() and not _is_repeat(label, place):
            out[start:] = [label + layout.link(target) + content[len(label) :]]


def _is_repeat(label: str, place: str) -> bool:
    """Whether the label is the target, written without its percent escapes."""
    if "%" not in place:
        return False
    from urllib.parse import unquote

    return unquote(place).lower() in label.lower()


def _styled(text: str, look: Look) -> str:
    if not look.seen:
        return " " if text.isspace() else ""
    text = text.replace("\n", BREAK)
    return text if look.white_space == "pre-line" else text.replace(" ", SPACE).replace("\t", SPACE * 4)


def _presentational_style(tag: str, attributes: dict[str, str | None]) -> str:
    """Old attributes and a browser's defaults, as the weakest declarations (WHATWG HTML section 15)."""
    get = attributes.get
    style = ""
    if "hidden" in attributes or "popover" in attributes or (tag == "dialog" and "open" not in attributes):
        style = "display:none;"
    if tag == "a":
        return style + "color:initial;"
    if colour := get("color") if tag == "font" else get("text") if tag == "body" else None:
        style += f"color:{_legacy_colour(colour)};"
    if tag == "font" and get("size"):
        style += "font-size:medium;"
    if colour := get("bgcolor"):
        style += f"background-color:{_legacy_colour(colour)};"
    if get("background"):
        style += "background-image:url();"
    return style


def _legacy_colour(value: str) -> str:
    """Browsers make some colour of any value. A lone # stands for one that is not known."""
    value = value.strip().lower()
    return value if value.lstrip("#").isalnum() and parse_colour(value) else "#"


def _label(tag: str, attributes: dict[str, str | None]) -> str:
    """The words that a button shows, or a remote picture while it is blocked. An embedded picture shows none."""
    get = attributes.get
    if tag == "input":
        return f" {get('value') or ''} " if (get("type") or "text").lower() in ("submit", "button", "text") else ""
    alt = (get("alt") or "").strip()
    if len(alt) <= 2 and not alt.isascii():  # an emoji
        return alt
    sizes = [(get(side) or "").removesuffix("px") for side in ("width", "height")]
    tiny = any(len(size) == 1 for size in sizes) or _TINY.search(get("style") or "")
    remote = (get("src") or "").lstrip().lower().startswith(("http", "//"))
    return f" [{alt}] " if alt and remote and not tiny and len(alt) <= 200 else ""
