"""Java and Scala as Python syntax trees. A class's members become top-level names such as `Class.method`."""

import ast
import time

from tree_sitter import Language, Node, Parser

from headwater.model.errors import InvalidInput

MAX_PARSING_SECONDS = 10
_ALWAYS_QUICK = 20_000


def lowered(text: str, suffix: str) -> tuple[ast.Module, int | None]:
    """With the first line that could not be parsed, if there is one."""
    if suffix == ".java":
        from tree_sitter_java import language

        from headwater.collectors.code.jvm.java import Java as Dialect
    else:
        from tree_sitter_scala import language

        from headwater.collectors.code.jvm.scala import Scala as Dialect  # type: ignore[assignment]

    parser, data = Parser(Language(language())), text.encode()
    if len(data) > _ALWAYS_QUICK:
        _require_quick(parser, data)
    root = parser.parse(data).root_node
    broken_line = _first_error(root) if root.has_error else None
    try:
        return Dialect().module(root), broken_line
    except LookupError:
        raise InvalidInput(f"This could not be parsed, from line {broken_line or 1}.") from None


def _require_quick(parser: Parser, data: bytes) -> None:
    """Recovering from error after error takes quadratic time, so the text is ended when time is up."""
    deadline = time.thread_time() + MAX_PARSING_SECONDS
    parser.parse(lambda offset, _: data[offset : offset + 1024] if time.thread_time() < deadline else b"")
    if time.thread_time() >= deadline:
        raise InvalidInput(f"This has so many syntax errors that parsing it passed {MAX_PARSING_SECONDS} s.")


def _first_error(node: Node) -> int:
    while not node.is_error and (broken := next((one for one in node.children if one.has_error), None)):
        node = broken
    return node.start_point.row + 1
