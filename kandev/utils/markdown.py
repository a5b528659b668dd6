"""Markdown from people and models, as HTML that can run nothing and load nothing."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_core import StateCore
    from markdown_it.token import Token

MAX_RENDERED_LENGTH = 50_000  # characters; a longer text is shown plain, which is quick
TAGS = {
    *("p", "br", "hr", "a", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li"),
    *("h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"),
}
_OPERANDS = re.compile("[A-Za-z0-9)][A-Za-z0-9(]")


def render_markdown(text: str) -> SafeString:
    if len(text) > MAX_RENDERED_LENGTH:
        return format_html('<div class="text">{}</div>', text)
    return mark_safe(f'<div class="markdown">{_html(text)}</div>')


@lru_cache(maxsize=512)
def _html(text: str) -> str:
    import nh3

    tokens = _parser().parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):  # below the page's own headings
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        elif token.children:
            token.children = list(_with_images_as_links(token.children))
    return nh3.clean(
        _parser().renderer.render(tokens, _parser().options, {}),
        tags=TAGS,
        attributes={"a": {"href"}, "ol": {"start"}},
        url_schemes={"http", "https", "mailto"},
        link_rel="noopener noreferrer nofollow",
    )


def _with_images_as_links(tokens: list["Token"]) -> Iterator["Token"]:
    """Labels each link with the alt text, else the address. In a link, only the label is left."""
    from markdown_it.token import Token

    is_in_link = False
    for token in tokens:
        if token.type in ("link_open", "link_close"):
            is_in_link = token.type == "link_open"
        if token.type != "image":
            yield token
            continue
        address = str(token.attrs["src"])
        label = Token("text", "", 0, content=_words(token).strip() or address)
        if is_in_link:
            yield label
        else:
            opening = Token("link_open", "a", 1, attrs={"href": address})
            yield from (opening, label, Token("link_close", "a", -1))


def _words(token: "Token") -> str:
    if token.type in ("softbreak", "hardbreak"):
        return " "
    return "".join(map(_words, token.children)) if token.children else token.content


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # With HTML off, markup stays text.
    options = {"html": False, "breaks": True}
    return MarkdownIt("commonmark", options).enable(["table", "strikethrough"]).use(keep_arithmetic)


def keep_arithmetic(parser: "MarkdownIt") -> None:
    """A plugin that leaves stars inside a word as text, since 2*3*4 is not 234."""
    parser.core.ruler.after("inline", "arithmetic", _restore_stars)


def _restore_stars(state: "StateCore") -> None:
    for block in state.tokens:
        tokens, opened = block.children or [], []
        for at, token in enumerate(tokens):
            if token.type in ("em_open", "strong_open"):
                opened.append(at)
            elif token.type in ("em_close", "strong_close"):
                start = opened.pop()
                if _is_within_a_word(tokens[start - 1 : start] + tokens[at + 1 : at + 2]):
                    for mark in (tokens[start], token):
                        mark.type, mark.tag, mark.nesting = "text", "", 0
                        mark.content = mark.markup


def _is_within_a_word(around: list["Token"]) -> bool:
    texts = [each.content for each in around if each.type == "text"]
    return len(texts) == 2 and bool(_OPERANDS.fullmatch(texts[0][-1:] + texts[1][:1]))
