"""The steps of a pipeline file, on elements that are in Python."""

import copy
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from bycatch import _native
from bycatch.composer import BATCH_ELEMENTS, Result, batches_of
from bycatch.errors import message_of
from bycatch.failure import Failure, text_of
from bycatch.functions import More, no_more


def assignments_of(overrides: Mapping[str, object] | None) -> list[str]:
    return [f"{key}={value}" for key, value in (overrides or {}).items()]


def _as_json(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID):
        return str(value)
    raise TypeError(f"JSON has no form for {type(value).__name__}")


_ENCODER = json.JSONEncoder(default=_as_json, ensure_ascii=False, separators=(",", ":"))


def _is_message(element: Any) -> bool:
    return hasattr(element, "data") and hasattr(element, "attributes")


def encode(element: Any) -> tuple[bytes, str | None, dict[str, str], str | None]:
    """The bytes, the key, the headers, and why the element is no record."""
    if _is_message(element):
        data = (
            element.data.encode(errors="surrogatepass") if isinstance(element.data, str) else bytes(element.data or b"")
        )
        headers = {
            text_of(name): text_of(value) for name, value in (element.attributes or {}).items() if value is not None
        }
        return data, text_of(getattr(element, "ordering_key", None) or "") or None, headers, None
    try:
        text = element if isinstance(element, str) else _ENCODER.encode(element)
        return text.encode(errors="surrogatepass"), None, {}, None
    except (TypeError, ValueError, RecursionError) as error:
        return text_of(element).encode(), None, {}, message_of(error)


def decode(output: bytes, element: Any) -> Any:
    """In the form that the element came in."""
    if not _is_message(element):
        return json.loads(output)
    message = copy.copy(element)
    message.data = output
    return message


class Runner:
    """For one thread. Positions count on from call to call."""

    def __init__(self, path: str, text: str, assignments: list[str], expects_more: bool = False) -> None:
        self._native = _native.Steps(path, text, assignments, expects_more)
        self._position = 0

    def batch_size(self) -> int:
        """Each batch waits for its own calls, so it grows where those are few or quick."""
        return max(BATCH_ELEMENTS, self._native.records_wanted)

    def run(
        self, elements: list[Any], carriers: list[Any], more: More = no_more
    ) -> tuple[list[Any], list[Any], list[tuple[Failure, Any]]]:
        """The outputs and their carriers, and each failure with its own. The carriers may be left empty."""
        outputs, carried, dead = self._native.run(encode, decode, elements, carriers, self._position, more)
        self._position += len(elements)
        return outputs, carried, [(Failure._of_native_step(fields), carrier) for carrier, fields in dead]


class Steps:
    """A file's `steps`, with its `retry`, `limits` and `redact`. Threads may share it, and then run in parallel."""

    def __init__(self, path: str | os.PathLike[str], overrides: Mapping[str, object] | None = None) -> None:
        self.path = os.path.abspath(path)
        self.assignments = assignments_of(overrides)
        checked = _native.Steps(self.path, None, self.assignments, False)
        self.text = checked.text
        self.side_files = checked.side_files
        self._idle: dict[bool, list[Runner]] = {False: [], True: []}

    @classmethod
    def from_yaml(cls, path: str | os.PathLike[str], overrides: Mapping[str, object] | None = None) -> Steps:
        """`overrides` are as with `--set`. A file with problems raises `FatalError`."""
        return cls(path, overrides)

    def collect(self, elements: Iterable[Any]) -> Result:
        with self._runner(expects_more=False) as runner:
            batches = (batch for _, batch in batches_of(elements, runner.batch_size))
            return Result.joined(_run(runner, batch, batches) for batch in batches)

    def batches(self, elements: Iterable[Any], size: int | None = BATCH_ELEMENTS) -> Iterator[Result]:
        """With a `size` of None, batches are as large as the steps need to be quick."""
        with self._runner(expects_more=True) as runner:
            for _, batch in batches_of(elements, runner.batch_size if size is None else lambda: size):
                yield _run(runner, batch, iter(()))

    @contextmanager
    def _runner(self, expects_more: bool) -> Iterator[Runner]:
        """One that ends well is kept for the next call, with its tables, connections and programs."""
        try:
            runner = self._idle[expects_more].pop()
        except IndexError:
            runner = Runner(self.path, self.text, self.assignments, expects_more)
        yield runner
        self._idle[expects_more].append(runner)


def _run(runner: Runner, batch: list[Any], later_batches: Iterator[list[Any]]) -> Result:
    def more() -> bool:
        batch.extend(later := next(later_batches, []))
        return bool(later)

    outputs, _, dead = runner.run(batch, [], more)
    return Result(outputs, [failure for failure, _ in dead])
