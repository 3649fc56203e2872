"""Whose fault an exception is, by its class, and what is kept of it."""

import binascii
import errno
import json
import pickle
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from bycatch._native import USUAL_RETRY

Category = Literal["validation", "poison", "retryable", "outage", "fatal"]
Rules = Mapping[type[BaseException], Category]

USUAL_RULES: Rules = {
    BaseException: "fatal",
    Exception: "poison",
    ValueError: "validation",
    TypeError: "validation",
    UnicodeDecodeError: "poison",
    json.JSONDecodeError: "poison",
    binascii.Error: "poison",
    pickle.UnpicklingError: "poison",
    TimeoutError: "retryable",
    ConnectionError: "retryable",
    MemoryError: "fatal",
}
# These have no class of their own.
FATAL_CODES = {errno.ENOSPC, errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.EROFS}


@dataclass(frozen=True)
class Retry:
    """As `retry` in a pipeline file, with times in seconds."""

    attempts: int = USUAL_RETRY[0]
    base: float = USUAL_RETRY[1]
    max: float = USUAL_RETRY[2]
    outage_limit: float = USUAL_RETRY[3]

    def __post_init__(self) -> None:
        if self.attempts < 1 or not all(0 <= time < 1e9 for time in (self.base, self.max, self.outage_limit)):
            raise ValueError("`attempts` must be at least 1, and each time must be from 0 to 1e9 seconds")


class Description(NamedTuple):
    category: str
    type: str
    message: str
    frames: str


def checked(rules: Rules) -> Rules:
    if not isinstance(rules, Mapping):
        raise TypeError("`errors` takes a dict of classes; bind a function's own `errors` with functools.partial")
    for kind, category in rules.items():
        if not (isinstance(kind, type) and issubclass(kind, BaseException)) or category not in get_args(Category):
            raise ValueError(f"`errors` maps a class of exception to one of {', '.join(get_args(Category))}")
    return dict(rules)


def category_of(exception: BaseException, rules: Rules) -> Category:
    """The nearest class decides, and the user's rules come first. A fatal error yields only to a rule for its class."""
    classes = type(exception).__mro__
    usual = next(kind for kind in classes if kind in USUAL_RULES)
    if isinstance(exception, OSError) and exception.errno in FATAL_CODES:
        return rules.get(type(exception), "fatal")
    nearer = classes[: classes.index(usual) + 1] if USUAL_RULES[usual] == "fatal" else classes
    return next((rules[kind] for kind in nearer if kind in rules), USUAL_RULES[usual])


def type_name(kind: type) -> str:
    return kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"


def storable(text: str) -> str:
    """With lone surrogates spelled out, since UTF-8 has none."""
    return text.encode(errors="backslashreplace").decode()


def message_of(exception: BaseException) -> str:
    try:
        return storable(str(exception))
    except Exception as error:
        return f"(could not be formatted: {type_name(type(error))})"


_frames_by_places: dict[tuple[object, ...], str] = {}


def frames_of(exception: BaseException) -> str:
    """Formatted once for each distinct stack, since that takes far longer than the failure did."""
    places: list[object] = []
    entry = exception.__traceback__
    while entry:
        places += entry.tb_frame.f_code.co_filename, entry.tb_frame.f_code, entry.tb_lasti
        entry = entry.tb_next
    if (frames := _frames_by_places.get(tuple(places))) is None:
        if len(_frames_by_places) >= 1000:
            _frames_by_places.clear()
        frames = _frames_by_places[tuple(places)] = storable("".join(traceback.format_tb(exception.__traceback__)))
    return frames


def trace_of(exception: BaseException) -> str:
    """As Python prints it."""
    has_context = exception.__context__ is not None and not exception.__suppress_context__
    if (
        exception.__cause__ is not None
        or has_context
        or hasattr(exception, "exceptions")
        or hasattr(exception, "__notes__")
    ):
        return storable("".join(traceback.format_exception(exception)))
    frames, last_line = frames_of(exception), type_name(type(exception))
    if message := message_of(exception):
        last_line += f": {message}"
    return f"Traceback (most recent call last):\n{frames}{last_line}\n" if frames else f"{last_line}\n"


def describe(rules: Rules, exception: BaseException) -> Description:
    kind = type_name(type(exception))
    return Description(category_of(exception, rules), kind, message_of(exception), frames_of(exception))
