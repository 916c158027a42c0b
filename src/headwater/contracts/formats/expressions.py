"""CEL, imported only when a file holds some."""

import re
from functools import lru_cache
from typing import Any

from headwater.model.errors import InvalidInput

_TEXT_OR_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|//.*""")
_SELECTION = re.compile(r"(?<![\w.])(\w+)((?:\.[A-Za-z_]\w*\b(?!\s*\())+)")


@lru_cache
def _environment(variables: tuple[str, ...]) -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_math, ext_strings

    return cel.NewEnv(
        variables=dict.fromkeys(variables, cel.Type.DYN),
        extensions=[ext_strings.ExtStrings(), ext_math.ExtMath()],
    )


@lru_cache(maxsize=4096)
def compiled(expression: str, variables: tuple[str, ...], *, condition: bool = True) -> Any:
    try:
        program = _environment(variables).compile(expression)
    except RuntimeError as error:
        cause = re.sub(r"^.*?<input>:[-\d:]+ | \(in container ''\)", "", str(error).partition("\n")[0])
        raise InvalidInput(
            f"this is not valid CEL: {cause}. Correct it; it may use {', '.join(variables)}."
        ) from None
    if condition and str(program.return_type()) not in ("BOOL", "DYN"):
        raise InvalidInput("this CEL is not a condition. Make it true or false.")
    return program


def paths_read(expression: str, variable: str) -> list[str]:
    """The dotted paths that it selects from a variable, as far as they are spelled out."""
    found = _SELECTION.findall(_TEXT_OR_COMMENT.sub('""', expression))
    return list(dict.fromkeys(path[1:] for name, path in found if name == variable))
