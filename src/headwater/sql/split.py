"""A script cut into statements, the way its database's own client would cut it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from headwater.sql.lexer import NOTHING, Token, at, scan
from headwater.sql.routines import is_routine
from headwater.sql.words import words

MAX_TOKENS = 2_000_000
"""Of a longer statement only one more is kept, which bounds memory while its end is looked for."""

_END_OF_COPY = re.compile(r"^\\\.[ \t]*$", re.MULTILINE)
_SLASH_LINE = re.compile(r"[ \t]*/[ \t]*(?:\n|\Z)")
# A formatter may put a division's slash on a line of its own.
_NOT_A_DIVISOR = re.compile(
    r"\s*+(?:\Z|--|/\*|@|(?:CREATE|INSERT|SELECT|WITH|UPDATE|DELETE|MERGE|ALTER|DROP|BEGIN|DECLARE|COMMIT|GRANT"
    r"|TRUNCATE|COMMENT|RENAME|CALL|EXEC|EXIT|QUIT|PROMPT|REM|SET|SHOW|SPOOL)\b)",
    re.IGNORECASE,
)
_GO_LINE = re.compile(r"[ \t]*GO(?:[ \t]+\d+)?[ \t;]*(?:--.*)?(?:\n|\Z)", re.IGNORECASE)
_DELIMITER = re.compile(r"DELIMITER[ \t]+(\S+)", re.IGNORECASE)
# Redaction would drop these rows anyway. Skipping them unread keeps a dump of data cheap.
_PLAIN_ROWS = re.compile(r"(?:\s*,\s*\((?:[-\d\s.,]++|'[^'\\]*+'|NULL|TRUE|FALSE)++\))++", re.IGNORECASE)
_SQLPLUS = words("PROMPT REM REMARK SPOOL WHENEVER SET SHOW DEFINE COLUMN EXIT QUIT CONNECT @")
_TSQL = ("tsql", "fabric")
_TSQL_CONTROL = words("IF ELSE WHILE BEGIN END")
_TSQL_STARTS = words("INSERT UPDATE DELETE MERGE SELECT CREATE ALTER DROP TRUNCATE DECLARE PRINT USE")
_TSQL_STARTS |= words("EXEC EXECUTE COMMIT ROLLBACK SET WITH") | _TSQL_CONTROL
_AWAITS_QUERY = words("AS UNION ALL EXCEPT INTERSECT FOR THEN ON")


@dataclass
class _Cut:
    """A statement being gathered."""

    dialect: str
    tokens: list[Token] = field(default_factory=list)
    outer_words: set[str] = field(default_factory=set)
    parentheses: int = 0
    blocks: int = 0
    routine: bool | None = None

    def add(self, token: Token) -> None:
        before = at(self.tokens, len(self.tokens) - 1).key
        key = token.key
        self.parentheses += (key == "(") - (key == ")")
        if (key == "BEGIN" and self.dialect not in _TSQL) or (key == "CASE" and before != "END"):
            self.blocks += 1
        elif key == "END":
            self.blocks -= 1
        elif before == "END" and key in ("IF", "LOOP", "WHILE", "REPEAT", "FOR"):
            self.blocks += 1
        if self.parentheses == 0 and token.kind == "word":
            self.outer_words.add(key)
        if len(self.tokens) > MAX_TOKENS:
            self.tokens.pop()
        self.tokens.append(token)

    def is_between_rows(self) -> bool:
        return self.parentheses == 0 and "VALUES" in self.outer_words and "SELECT" not in self.outer_words

    def holds_semicolons(self) -> bool:
        if self.routine is None:
            self.routine = is_routine(self.tokens, self.dialect)
        if not self.routine:
            return False
        if self.dialect in _TSQL:
            return True
        declares = self.dialect == "oracle" or self.tokens[0].key == "DECLARE"
        unfinished = declares and ("BEGIN" not in self.outer_words or "PACKAGE" in self.outer_words)
        return self.blocks > 0 or unfinished

    def ends_before(self, key: str, *, starts_line: bool) -> bool:
        """T-SQL needs no semicolon: whether this word starts the next statement."""
        if key not in _TSQL_STARTS or self.parentheses or self.blocks > 0 or not self.tokens:
            return False
        first, last, seen = self.tokens[0].key, self.tokens[-1].key, self.outer_words
        if is_routine(self.tokens[:12], self.dialect):
            return False
        if first in _TSQL_CONTROL or key in ("END", "ELSE"):
            return True
        if not starts_line or (last in _AWAITS_QUERY and first != "SET"):
            return False
        if key == "WITH" or (
            first == "WITH" and not seen & {"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE"}
        ):
            return False
        if key == "SET":
            return "SET" in seen if seen & {"UPDATE"} else True
        if key == "SELECT" and "INSERT" in seen:
            return bool(seen & {"SELECT", "VALUES"})
        return not (first == "ALTER" and key in ("ALTER", "DROP") and not seen & {"ADD", "COLUMN", "DROP"})


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def _line_start(text: str, token: Token, previous: Token) -> int | None:
    """Where the token's line starts, if it is the first on it."""
    after = previous.start + len(previous.text)
    newline = text.rfind("\n", after, token.start)
    return newline + 1 if newline >= 0 else (0 if previous is NOTHING else None)


def _is_client_command(token: Token, cut: _Cut) -> bool:
    if cut.tokens:
        return False
    if cut.dialect == "oracle":
        return token.key in _SQLPLUS or token.key.startswith("@")
    return token.key == "DELIMITER" or (token.key in (":", "!", ".") and cut.dialect != "postgres")


class Splitter:
    """Iterates over each statement's tokens. Setting `position` between two makes it go on from there."""

    def __init__(self, text: str, dialect: str) -> None:
        self.text = text
        self.dialect = dialect
        self.position = 0
        self.delimiter = ";"

    def __iter__(self) -> Iterator[list[Token]]:
        while self.position < len(self.text):
            cut = _Cut(self.dialect)
            self.position = self._gather(cut)
            if at(cut.tokens, 0).key == "COPY" and "STDIN" in cut.outer_words:
                self._skip_rows()
            if cut.tokens:
                yield cut.tokens

    def _skip_rows(self) -> None:
        end = _END_OF_COPY.search(self.text, self.position)
        self.position = end.end() if end else len(self.text)

    def _gather(self, cut: _Cut) -> int:
        """Fills the cut, and says where the next one starts."""
        text, previous = self.text, NOTHING
        tokens = scan(text, self.dialect, self.position)
        while token := next(tokens, None):
            if token.key == "," and cut.is_between_rows() and (rows := _PLAIN_ROWS.match(text, token.start)):
                tokens = scan(text, self.dialect, rows.end())
                continue
            if token.key == "\\" or _is_client_command(token, cut):
                return self._client_command(token)
            if (end := self._terminator(token, previous, cut)) is not None:
                return end
            cut.add(token)
            previous = token
        return len(text)

    def _client_command(self, token: Token) -> int:
        end = _line_end(self.text, token.start)
        line = self.text[token.start : end]
        if changed := _DELIMITER.match(line):
            self.delimiter = changed[1]
        if line.lower().startswith("\\copy") and " stdin" in line.lower():
            self.position = end
            self._skip_rows()
            return self.position
        return end

    def _terminator(self, token: Token, previous: Token, cut: _Cut) -> int | None:
        text, key = self.text, token.key
        if self.delimiter != ";":
            place = token.text.find(self.delimiter) if token.kind == "word" else -1
            if place > 0:
                cut.add(token._replace(text=token.text[:place], key=key[:place]))
            found = place > 0 or text.startswith(self.delimiter, token.start)
            return token.start + max(place, 0) + len(self.delimiter) if found else None
        if key == ";":
            return None if cut.holds_semicolons() else token.start + 1
        batch_end = _GO_LINE if key == "GO" else _SLASH_LINE if key == "/" else None
        if batch_end and self.dialect in ("", *(_TSQL if key == "GO" else ("oracle", "exasol"))):
            start = token.start if not cut.tokens else _line_start(text, token, previous)
            line = batch_end.match(text, start) if start is not None else None
            if line and (
                key == "GO" or previous.key == ";" or not cut.tokens or _NOT_A_DIVISOR.match(text, line.end())
            ):
                return line.end()
        if self.dialect in _TSQL and cut.ends_before(
            key, starts_line=bool(_line_start(text, token, previous))
        ):
            return token.start
        return None
