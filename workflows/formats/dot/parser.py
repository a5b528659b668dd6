"""The grammar of DOT, by recursive descent. `Drawing` limits how deep it goes."""

import re
from collections.abc import Collection
from itertools import product

from workflows.formats.dot.drawing import Allowance, Attributes, Drawing, Value
from workflows.formats.dot.scanner import END, HTML, KEYWORDS, SINGLE_QUOTED, STRING, WORD, scan
from workflows.formats.errors import MAX_WORKFLOWS, syntax_error, too_many_workflows, unreadable
from workflows.validation.problems import UnreadableError
from workflows.validation.shapes import shorten

WRONG_QUOTE = 'text is quoted with ", not with {}'

_TEXTS = (WORD, STRING, HTML)
_NEVER_CLOSED = {'"': "a quote is never closed", "/*": "a comment is never closed with '*/'"}
_WRONG_QUOTES = frozenset("'`\u2018\u2019\u201a\u201b\u201c\u201d\u201e")
_BREAK = re.compile(r"<(?:br|/td)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")


def parse(text: str) -> list[Drawing]:
    return _Parser(text).file()


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = scan(text)
        self._kind, self._text, self._line = next(self._tokens)
        self._previous_kind, self._previous_line = "", 0
        self._allowance = Allowance()
        self._single_quoted_line = 0

    def file(self) -> list[Drawing]:
        drawings = [self._graph()]
        while self._kind != END:
            if self._accept(";"):
                continue
            if len(drawings) == MAX_WORKFLOWS:
                raise too_many_workflows(self._line)
            drawings.append(self._graph())
        return drawings

    def _graph(self) -> Drawing:
        line = self._line
        is_strict = self._accept_keyword("strict")
        if self._accept_keyword("graph"):
            message = "A workflow's edges have a direction. Write 'digraph', and '->' for '--'."
            raise unreadable("not_a_workflow", message, line)
        if not self._accept_keyword("digraph"):
            raise self._unexpected("'digraph'")
        name = "" if self._kind == "{" else self._id("the graph's name or '{'")
        drawing = Drawing(name, line, is_strict, self._allowance)
        self._single_quoted_line = 0
        self._body(drawing)
        drawing.single_quoted_line = self._single_quoted_line
        return drawing

    def _body(self, drawing: Drawing) -> None:
        opened = self._line
        if not self._accept("{"):
            raise self._unexpected("'{'")
        while not self._accept("}"):
            if self._kind == END:
                raise syntax_error("DOT", f"the '{{' on line {opened} is never closed", self._line)
            if self._kind in (";", ","):
                self._advance()
            else:
                self._statement(drawing)

    def _statement(self, drawing: Drawing) -> None:
        keyword, line, scope = self._keyword(), self._line, drawing.scope
        if keyword in ("graph", "node", "edge"):
            self._advance()
            if self._kind != "[":
                raise _reserved(keyword, line)
            defaults = scope.node_defaults if keyword == "node" else scope.edge_defaults
            (scope.attributes if keyword == "graph" else defaults).update(self._attributes())
        elif self._at_subgraph():
            members = self._subgraph(drawing)
            if not self._edges(drawing, members):
                drawing.unused |= self._attributes()
        else:
            first = self._id("a node, an attribute or '}'")
            if self._accept("="):
                scope.attributes[first] = Value(self._value(first), line)
                return
            node_ids = self._nodes(drawing, first, line)
            if not self._edges(drawing, node_ids):
                attributes = self._attributes()
                for node_id in node_ids:
                    drawing.declare(node_id, attributes, line)

    def _edges(self, drawing: Drawing, sources: Collection[str]) -> bool:
        """Reads the rest of an edge statement, if this is one."""
        if self._kind != "->":
            return False
        links = []
        while self._kind == "->":
            line = self._line
            self._advance()
            targets = (
                self._subgraph(drawing)
                if self._at_subgraph()
                else self._nodes(drawing, self._id("a node after '->'"), line)
            )
            drawing.admit_edges(max(len(sources) * len(targets), 1), line)
            links += [(source, target, line) for source, target in product(sources, targets)]
            sources = targets
        attributes = self._attributes()
        for source, target, line in links:
            drawing.connect(source, target, attributes, line)
        return True

    def _nodes(self, drawing: Drawing, first: str, line: int) -> list[str]:
        """Reads the rest of `a:port, b`. A port says only where a line is drawn."""
        node_ids = [first]
        while True:
            drawing.mention(node_ids[-1], line)
            while self._accept(":"):
                self._id("a port after ':'")
            if not self._accept(",") or self._kind not in _TEXTS or self._keyword():
                return node_ids
            line = self._line
            node_ids.append(self._id("a node"))

    def _at_subgraph(self) -> bool:
        return self._kind == "{" or self._keyword() == "subgraph"

    def _subgraph(self, drawing: Drawing) -> Collection[str]:
        line = self._line
        is_named = self._accept_keyword("subgraph") and self._kind != "{"
        drawing.open_subgraph(self._id("the subgraph's name or '{'") if is_named else None, line)
        self._body(drawing)
        return drawing.close_subgraph()

    def _attributes(self) -> Attributes:
        attributes: Attributes = {}
        while self._kind == "[":
            opened, has_quotes = self._line, False
            self._advance()
            while not self._accept("]"):
                if self._kind in (",", ";"):
                    self._advance()
                    continue
                if self._kind not in _TEXTS:
                    raise self._unexpected(f"an attribute, or ']' for the '[' on line {opened}")
                line, hint = self._line, self._open_quote_hint()
                has_quotes = has_quotes or self._previous_kind == STRING
                if has_quotes:
                    hint += '. Inside quotes, write a quote as \\"'
                key = self._take_text()
                if not self._accept("="):
                    fault = (
                        f"expected '=' after '{shorten(key)}'. Put a value that holds spaces in "
                        f"quotes, and close the '[' on line {opened} with ']'{hint}"
                    )
                    raise syntax_error("DOT", fault, line)
                attributes[key] = Value(self._value(key), line)
        return attributes

    def _value(self, key: str) -> str:
        kind = self._kind
        if kind == SINGLE_QUOTED:
            self._single_quoted_line = self._single_quoted_line or self._line
        elif kind not in _TEXTS:
            raise self._unexpected(f"a value for '{shorten(key)}'")
        parts = [self._take_text()]
        while kind == WORD and self._accept(":"):  # as in openai:gpt-5
            parts.append(self._id("more of the value after ':'"))
        return _without_markup(parts[0]) if kind == HTML and key == "label" else ":".join(parts)

    def _id(self, expected: str) -> str:
        if self._kind not in _TEXTS:
            raise self._unexpected(expected)
        if keyword := self._keyword():
            raise _reserved(keyword, self._line)
        return self._take_text()

    def _take_text(self) -> str:
        kind, parts = self._kind, [self._text]
        self._advance()
        while kind != WORD and self._accept("+"):
            if self._kind not in (STRING, HTML):
                raise self._unexpected("quoted text after '+'")
            parts.append(self._text)
            self._advance()
        return "".join(parts)

    def _advance(self) -> None:
        self._previous_kind, self._previous_line = self._kind, self._line
        self._kind, self._text, self._line = next(self._tokens)

    def _accept(self, kind: str) -> bool:
        if self._kind != kind:
            return False
        self._advance()
        return True

    def _keyword(self) -> str:
        word = self._text.lower() if self._kind == WORD else ""
        return word if word in KEYWORDS else ""

    def _accept_keyword(self, keyword: str) -> bool:
        return self._keyword() == keyword and self._accept(WORD)

    def _open_quote_hint(self) -> str:
        """Returns a hint about a missing quote, whose error shows lines after its cause."""
        if self._previous_kind != STRING or self._previous_line == self._line:
            return ""
        return f". Check the quotes of the text that starts on line {self._previous_line}"

    def _unexpected(self, expected: str) -> UnreadableError:
        is_stray = self._kind == "other"
        if is_stray and self._text in _NEVER_CLOSED:
            fault = _NEVER_CLOSED[self._text]
        elif is_stray and self._text in _WRONG_QUOTES:
            fault = WRONG_QUOTE.format(self._text)
        elif self._kind == SINGLE_QUOTED:
            fault = WRONG_QUOTE.format("'")
        elif self._kind == "--" and self._previous_kind:
            fault = "an edge is written '->', not '--'"
        else:
            found = "the end of the text" if self._kind == END else f"'{shorten(self._text, 30)}'"
            fault = f"expected {expected}, but found {found}"
            fault += ". Put text that holds it in quotes" if is_stray else ""
        return syntax_error("DOT", fault + self._open_quote_hint(), self._line)


def _reserved(keyword: str, line: int) -> UnreadableError:
    return syntax_error("DOT", f"'{keyword}' is a keyword. To use it as a name, quote it", line)


def _without_markup(label: str) -> str:
    import html

    try:
        return " ".join(html.unescape(_TAG.sub("", _BREAK.sub(" ", label))).split())
    except ValueError:  # an entity with thousands of digits
        return label
