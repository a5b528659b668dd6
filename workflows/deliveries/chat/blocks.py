"""Reads Markdown as a flat list of lines and code blocks, which every chat service can show."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Literal
from urllib.parse import quote

from kandev.utils.markdown import keep_arithmetic

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode as Node

MAX_NESTING = 40
MAX_URL_LENGTH = 900  # a longer one is shown as text, so that a link always fits in one part
BARE_URL = re.compile(r"(https?://(?:[!#-'*-;=?-Z^_a-z~]|\([\w%-]*\))*(?:[\w/=#&%-]|\([\w%-]*\)))")
STYLES = ("strong", "em", "s")


@dataclass(frozen=True)
class Span:
    text: str
    styles: frozenset[str] = frozenset()  # of STYLES, and "code"
    url: str = ""


@dataclass(frozen=True)
class Block:
    spans: tuple[Span, ...]
    kind: Literal["line", "heading", "code"] = "line"
    indent: int = 0  # how many lists it is in, less one if it has a marker
    marker: str = ""  # "-" or "3.", on the first line of a list's item
    is_quoted: bool = False
    follows_gap: bool = False

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


def read_blocks(text: str) -> list[Block]:
    from markdown_it.tree import SyntaxTreeNode

    tokens = _parser().parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    if any(token.level >= MAX_NESTING - 1 for token in [*tokens, *inline]):
        return [Block((Span(text),), "code")]  # the parser drops what is nested deeper
    return [
        replace(block, follows_gap=True) if index == 0 else block
        for node in SyntaxTreeNode(tokens).children
        for index, block in enumerate(_blocks(node, Block(())))
    ]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": MAX_NESTING})
    # With references on, a list of sources such as "[1]: https://…" would vanish.
    return parser.enable(["table", "strikethrough"]).disable("reference").use(keep_arithmetic)


def _blocks(node: "Node", place: Block) -> Iterator[Block]:
    match node.type:
        case "paragraph":
            yield from _lines(node, place)
        case "heading":
            yield from _lines(node, replace(place, kind="heading"))
        case "fence" | "code_block":
            if code := node.content.strip("\n"):
                yield Block((Span(code),), "code")
        case "hr":
            yield replace(place, spans=(Span("———"),))
        case "blockquote":
            for child in node.children:
                yield from _blocks(child, replace(place, is_quoted=True))
        case "bullet_list" | "ordered_list":
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                yield from _item(item, "-" if node.type == "bullet_list" else f"{number}.", place)
        case "table":
            yield from _rows(node, place)
        case _:
            raise ValueError(f"Unknown Markdown block: {node.type}")


def _item(item: "Node", marker: str, place: Block) -> Iterator[Block]:
    inside = replace(place, indent=place.indent + 1)
    blocks = [block for child in item.children for block in _blocks(child, inside)]
    has_own_line = blocks and blocks[0].kind == "line" and not blocks[0].marker
    yield replace(blocks.pop(0) if has_own_line else place, indent=place.indent, marker=marker)
    yield from blocks


def _rows(table: "Node", place: Block) -> Iterator[Block]:
    """Makes each row an item whose cells are named, since most services have no tables."""
    head, *rows = [row.children for section in table.children for row in section.children]
    names = ["".join(span.text for span in _spans(cell, Span(""))) for cell in head]
    for row in rows or [head]:
        spans: list[Span] = []
        for name, cell in zip(names, row, strict=True):
            if content := list(_spans(cell, Span(""))):
                spans += [Span(" · ")] if spans else []
                spans += [Span(f"{name}: ", frozenset({"strong"}))] if name and rows else []
                spans += content
        yield replace(place, spans=tuple(spans), marker="-")


def _lines(node: "Node", place: Block) -> Iterator[Block]:
    for is_break, spans in groupby(_spans(node, Span("")), lambda span: span.text == "\n"):
        if not is_break:
            yield replace(place, spans=tuple(spans))


def _spans(node: "Node", around: Span) -> Iterator[Span]:
    match node.type:
        case "softbreak" | "hardbreak":
            yield Span("\n")
        case "code_inline":
            yield Span(node.content, around.styles | {"code"}, around.url)
        case "text" | "text_special":
            words = re.sub(r"[\r\n]", " ", node.content)  # an entity can hold a line break
            for index, text in enumerate([words] if around.url else BARE_URL.split(words)):
                if text:
                    yield Span(text, around.styles, _safe_url(text) if index % 2 else around.url)
        case "link" | "image":  # an image becomes a link, so that nothing remote is loaded
            target = str(node.attrs.get("href") or node.attrs.get("src") or "")
            link = replace(around, url=around.url or _safe_url(target))  # a badge keeps its link
            label = [span for child in node.children for span in _spans(child, link)]
            yield from label or [replace(link, text=target)]
            if label and target and not link.url:
                yield replace(around, text=f" ({target})")
        case _:
            style = {node.type}.intersection(STYLES)
            for child in node.children:
                yield from _spans(child, replace(around, styles=around.styles | style))


def _safe_url(target: str) -> str:
    """Returns the URL with nothing in it that could end a link, or "" if it is not to be one."""
    url = quote(target, safe="%/:?#@!$&'+,;=")
    is_allowed = url.lower().startswith(("http://", "https://", "mailto:"))
    return url if is_allowed and len(url) <= MAX_URL_LENGTH else ""
