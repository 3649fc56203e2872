"""What is kept of an element that failed, and the forms in which other tools take it."""

import base64
import functools
import json
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from bycatch import _native, errors

Formatter = Callable[[Any], Any]
EPOCH = datetime.fromtimestamp(0, UTC)
MICROSECOND = timedelta(microseconds=1)


@functools.lru_cache(maxsize=16)
def time_of(microseconds: int) -> datetime:
    """The failures of one batch share their time."""
    return EPOCH + microseconds * MICROSECOND


class SerializableException(Exception):
    """Stands for an exception that cannot be pickled, or for the error of a native step."""

    def __init__(self, original_type: str, message: str) -> None:
        super().__init__(original_type, message)
        self.original_type = original_type
        self.message = message

    def __str__(self) -> str:
        return self.message

    def __repr__(self) -> str:
        return f"{self.original_type}({self.message!r})"

    @classmethod
    def of(cls, exception: Exception) -> Exception:
        """A copy that holds on to no stack frame, and so to no other element."""
        message = errors.message_of(exception)
        try:
            copy: Exception = pickle.loads(pickle.dumps(exception))
            if str(copy) == message and repr(copy):
                return copy
        except Exception:
            pass
        return cls(errors.type_name(type(exception)), message)


def text_of(element: Any, formatter: Formatter | None = None) -> str:
    """It never raises. What a formatter was to hide stays hidden when it fails."""
    try:
        if formatter is not None:
            return errors.storable(str(formatter(element)))
        if isinstance(element, bytes):
            return element.decode(errors="backslashreplace")
        return errors.storable(json.dumps(element, default=str) if isinstance(element, dict | list) else str(element))
    except Exception as error:
        return f"(could not be formatted: {errors.type_name(type(error))})"


def encoded(element: Any, coder: Any) -> tuple[bytes | None, str | None]:
    """The element's exact bytes, if it has any, and the name of their coder."""
    try:
        if isinstance(element, bytes):
            return element, "ByteArrayCoder"
        return (
            (element.encode(), "StringUtf8Coder") if isinstance(element, str) else (coder.encode(element), str(coder))
        )
    except Exception:
        return None, None


def base64_of(data: bytes | None) -> str | None:
    return None if data is None else base64.b64encode(data).decode()


@dataclass
class Failure:
    pipeline_step: str
    input_element: str
    exception: Exception
    stack_trace: str = ""
    origin_element: str | None = None
    timestamp: datetime | None = None
    # The exact bytes, where the element is bytes or text, or a Beam coder could encode it.
    input_element_bytes: bytes | None = field(default=None, repr=False)
    input_element_coder: str | None = None
    origin_element_bytes: bytes | None = field(default=None, repr=False)
    origin_element_coder: str | None = None
    category: str = "poison"
    reason: str = "failed"
    retry_count: int = 0
    first_seen_at: datetime | None = None
    position: int = 0
    pipeline_name: str = "python"
    # What a replay reads, where that is not the origin's text.
    _raw: bytes | None = field(default=None, repr=False)
    _frames: str | None = field(default=None, repr=False)
    # Of a native step: its dead letter as JSON, and the same before `redact`.
    _letter: bytes | None = field(default=None, repr=False)
    _revealed_letter: bytes | None = field(default=None, repr=False)
    _group_cause: str | None = field(default=None, repr=False)

    @classmethod
    def from_exception(
        cls,
        pipeline_step: str,
        element: Any,
        exception: Exception,
        element_to_string: Formatter | None = None,
    ) -> Self:
        is_invalid = errors.category_of(exception, {}) == "validation"
        return cls(
            pipeline_step,
            text_of(element, element_to_string),
            SerializableException.of(exception),
            errors.trace_of(exception),
            timestamp=datetime.now(UTC),
            category="validation" if is_invalid else "poison",
            reason="invalid" if is_invalid else "failed",
            _raw=element if isinstance(element, bytes) and element_to_string is None else None,
            _frames=errors.frames_of(exception),
        )

    @classmethod
    def from_bad_record(cls, bad_record: tuple[Any, Any], pipeline_step: str) -> Self:
        """From what Beam's `with_exception_handling` gives, which has only the exception's class and `repr`."""
        element, (kind, described, trace) = bad_record
        failure = cls.from_exception(pipeline_step, element, Exception())
        failure.exception = SerializableException(errors.type_name(kind), described)
        failure.stack_trace = "".join(trace)
        failure._frames = "".join(part for part in trace if part.startswith("  "))
        if errors.USUAL_RULES[next(base for base in kind.__mro__ if base in errors.USUAL_RULES)] == "validation":
            failure.category, failure.reason = "validation", "invalid"
        return failure

    @classmethod
    def _of_native_step(cls, fields: tuple[Any, ...]) -> Failure:
        pipeline, step, category, reason, kind, message, trace, raw, element, position, retries, *rest = fields
        first_seen_at, failed_at, letter, revealed_letter, group_cause = rest
        origin = text_of(raw)
        return cls(
            step,
            origin if element is None else text_of(element),
            SerializableException(kind, message),
            trace,
            origin,
            time_of(failed_at),
            raw if element is None else element,
            "ByteArrayCoder",
            raw,
            "ByteArrayCoder",
            category,
            reason,
            retries,
            time_of(first_seen_at),
            position,
            pipeline,
            _letter=letter,
            _revealed_letter=revealed_letter,
            _group_cause=group_cause,
        )

    def _set_origin(self, origin: Any, formatter: Formatter | None) -> None:
        self.origin_element = text_of(origin, formatter)
        self._raw = origin if isinstance(origin, bytes) and formatter is None else None

    def _set_bytes(self, element: Any, origin: Any, coders: tuple[Any, Any], formatter: Formatter | None) -> None:
        if formatter is None:
            self.input_element_bytes, self.input_element_coder = encoded(element, coders[0])
            self.origin_element_bytes, self.origin_element_coder = encoded(origin, coders[1])

    @property
    def exception_type(self) -> str:
        if isinstance(self.exception, SerializableException):
            return self.exception.original_type
        return errors.type_name(type(self.exception))

    @property
    def exception_message(self) -> str | None:
        return errors.message_of(self.exception) or None

    @property
    def _origin(self) -> str:
        return self.input_element if self.origin_element is None else self.origin_element

    def to_json(self, reveal: bool = False) -> bytes:
        """A line as `bycatch dlq export` prints it. With `reveal`, a native step's `redact` does not apply."""
        if self._letter is not None:
            return (reveal and self._revealed_letter) or self._letter
        failed_at = self.timestamp or datetime.now(UTC)
        frames = self.stack_trace if self._frames is None else self._frames
        return _native.letter(
            self.pipeline_name,
            self.pipeline_step,
            errors.Description(self.category, self.exception_type, self.exception_message or "", frames),
            self.reason,
            self._origin.encode() if self._raw is None else self._raw,
            None if self.input_element == self._origin else self.input_element,
            self.position,
            self.retry_count,
            ((self.first_seen_at or failed_at).astimezone(UTC) - EPOCH) // MICROSECOND,
            (failed_at.astimezone(UTC) - EPOCH) // MICROSECOND,
        )

    def _to_import(self) -> bytes:
        """With the words that a run would show for its group, which the store could only guess from the message."""
        return json.dumps(json.loads(self.to_json(reveal=True)) | {"group_cause": self._group_cause}).encode() + b"\n"

    def to_dict(self) -> dict[str, Any]:
        """The fields of a dead letter, which `bycatch dlq import` reads."""
        letter: dict[str, Any] = json.loads(self.to_json())
        return letter

    def to_bigquery_row(self) -> dict[str, Any]:
        """For `bycatch.beam.BIGQUERY_SCHEMA`."""
        letter = json.loads(self.to_json())
        return {name: json.dumps(value) if isinstance(value, list) else value for name, value in letter.items()}

    def to_asgarde_row(self) -> dict[str, Any]:
        names = [
            "pipeline_step",
            "input_element",
            "origin_element",
            "exception_type",
            "exception_message",
            "stack_trace",
        ]
        return {name: getattr(self, name) for name in names} | {
            "timestamp": self.timestamp and self.timestamp.isoformat()
        }

    def to_bad_record(self) -> tuple[Any, tuple[type, str, list[str]]]:
        """As Beam's `with_exception_handling` gives its failures to an `ErrorHandler`."""
        return self._origin, (type(self.exception), repr(self.exception), self.stack_trace.splitlines(keepends=True))

    def to_java_bad_record(self) -> dict[str, Any]:
        """The fields of Beam's Java `BadRecord`, with the bytes in base64."""
        is_tracked = self.origin_element is not None
        return {
            "record": {
                "humanReadableJsonRecord": self._origin,
                "encodedRecord": base64_of(self.origin_element_bytes if is_tracked else self.input_element_bytes),
                "coder": self.origin_element_coder if is_tracked else self.input_element_coder,
            },
            "failure": {
                "exception": f"{self.exception_type}: {self.exception_message or ''}",
                "exceptionStacktrace": self.stack_trace,
                "description": self.pipeline_step,
            },
        }
