"""One root for every error a user can meet. The edges map it to an HTTP status or an exit code."""

import difflib
from collections.abc import Iterable


class HeadwaterError(Exception):
    """The message names the place, the cause and the next move, and holds no row value or secret."""

    status = 500


class InvalidInput(HeadwaterError):
    status = 400


class Unauthenticated(HeadwaterError):
    status = 401


class Forbidden(HeadwaterError):
    status = 403


class NotFound(HeadwaterError):
    status = 404


class Concealed(NotFound):
    """It exists, but not for this principal. The answer is the same as if it did not."""


class Conflict(HeadwaterError):
    status = 409


class TooLarge(InvalidInput):
    status = 413


class Unavailable(HeadwaterError):
    """Trying again later may work."""

    status = 503


def error_for(status: int, message: str) -> HeadwaterError:
    """The error that a server's reply stands for."""
    kinds = (InvalidInput, Unauthenticated, Forbidden, NotFound, Conflict, TooLarge, Unavailable)
    return next((kind for kind in kinds if kind.status == status), HeadwaterError)(message)


def did_you_mean(given: str, valid: Iterable[str]) -> str:
    """A sentence offering the nearest valid name, with a leading space; empty if none is near."""
    if len(given) > 1000:
        return ""
    by_lower = {name.lower(): name for name in valid}
    nearest = difflib.get_close_matches(given.lower(), by_lower, n=1)
    return f" Did you mean {by_lower[nearest[0]]}?" if nearest else ""


def missing_extra(feature: str, extra: str) -> HeadwaterError:
    return HeadwaterError(
        f"{feature} needs the {extra} extra. In Headwater's checkout, run: pip install '.[{extra}]'"
    )
