"""Asgarde 1.4's names and behaviour: write `from bycatch.asgarde import ...` in place of `from asgarde import ...`."""

import contextlib
import dataclasses
import json
from collections.abc import Callable
from typing import Any

import bycatch
from bycatch import errors
from bycatch.beam import Composer
from bycatch.beam.places import Place
from bycatch.failure import Formatter, SerializableException, base64_of, text_of
from bycatch.functions import Settings

__all__ = [
    "FAILURES",
    "FAILURES_METRICS_NAMESPACE",
    "FAILURE_BIGQUERY_SCHEMA",
    "FAILURE_BIGQUERY_SCHEMA_WITH_ENCODED_ELEMENTS",
    "CollectionComposer",
    "Failure",
    "SerializableException",
]

FAILURES = "failures"
FAILURES_METRICS_NAMESPACE = "asgarde-failures"
_ENCODED_COLUMNS = [f"{whose}_element_{what}" for whose in ("input", "origin") for what in ("bytes", "coder")]


def _column(name: str) -> dict[str, str]:
    kind = "TIMESTAMP" if name == "timestamp" else "BYTES" if name.endswith("_bytes") else "STRING"
    is_required = name in ("input_element", "exception_type", "stack_trace")
    return {"name": name, "type": kind, "mode": "REQUIRED" if is_required else "NULLABLE"}


FAILURE_BIGQUERY_SCHEMA = {"fields": [_column(name) for name in bycatch.Failure("", "", Exception()).to_asgarde_row()]}
FAILURE_BIGQUERY_SCHEMA_WITH_ENCODED_ELEMENTS = {
    "fields": [*FAILURE_BIGQUERY_SCHEMA["fields"], *map(_column, _ENCODED_COLUMNS)]
}


def _text_or_usual(element: Any, formatter: Formatter | None) -> str:
    def as_json(element: Any) -> Any:
        return json.dumps(element, default=str) if isinstance(element, dict) else element

    for attempt in (formatter, as_json, repr):
        with contextlib.suppress(Exception):
            if attempt is not None and (text := attempt(element)) is not None:
                return str(text)
    return text_of(element, str)


class Failure(bycatch.Failure):
    """Its `to_dict` gives Asgarde's columns, and `to_json` a dead letter."""

    @classmethod
    def from_exception(
        cls, pipeline_step: str, element: Any, exception: Exception, element_to_string: Formatter | None = None
    ) -> Failure:
        return super().from_exception(
            pipeline_step, element, exception, lambda given: _text_or_usual(given, element_to_string)
        )

    def to_dict(self) -> dict[str, Any]:
        return self.to_asgarde_row()

    def to_dict_with_encoded_elements(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in _ENCODED_COLUMNS}
        return self.to_dict() | {
            name: base64_of(value) if isinstance(value, bytes) else value for name, value in given.items()
        }

    def with_origin_element(self, origin_element: str) -> Failure:
        return dataclasses.replace(self, origin_element=origin_element)

    def with_encoded_input_element(self, element: Any, coder: Any) -> Failure:
        return dataclasses.replace(self, **self._encoded("input", element, coder))

    def with_encoded_origin_element(self, origin: Any, coder: Any) -> Failure:
        return dataclasses.replace(self, **self._encoded("origin", origin, coder))

    @staticmethod
    def _encoded(whose: str, element: Any, coder: Any) -> dict[str, Any]:
        try:
            return {f"{whose}_element_bytes": coder.encode(element), f"{whose}_element_coder": str(coder)}
        except Exception:
            return {}

    def _set_bytes(self, element: Any, origin: Any, coders: tuple[Any, Any], formatter: Formatter | None) -> None:
        vars(self).update(self._encoded("input", element, coders[0]))
        if self.origin_element is not None:
            vars(self).update(self._encoded("origin", origin, coders[1]))


class CollectionComposer(Composer):
    """A function for Asgarde may not be safe to call twice, so nothing is retried until `with_retry`."""

    _counters = FAILURES_METRICS_NAMESPACE
    _settings = Settings(
        rules={TimeoutError: "poison", ConnectionError: "poison"},
        tracks_origin=False,
        encodes=False,
        expects_more=True,
        failure_class=Failure,
    )

    def map(self, name: str, input_element_mapper: Callable[..., Any], *args: Any, **kwargs: Any) -> CollectionComposer:
        return super().map(name, input_element_mapper, *args, **kwargs)

    def flat_map(
        self, name: str, input_element_mapper: Callable[..., Any], *args: Any, **kwargs: Any
    ) -> CollectionComposer:
        return super().flat_map(name, input_element_mapper, *args, **kwargs)

    def filter(
        self, name: str, input_element_predicate: Callable[..., Any], *args: Any, **kwargs: Any
    ) -> CollectionComposer:
        return super().filter(name, input_element_predicate, *args, **kwargs)

    def apply(self, name: str, transform: Any, *args: Any, **kwargs: Any) -> CollectionComposer:
        return super().apply(name, transform, *args, **kwargs)

    def _take_policies(self, kwargs: dict[str, Any]) -> CollectionComposer:
        """Here `retry` and `errors` are a function's own."""
        return self

    def with_retry(self, retry: errors.Retry) -> CollectionComposer:
        return self._with(retry=retry).with_errors({TimeoutError: "retryable", ConnectionError: "retryable"})

    def with_origin_element(self, origin_to_string: Formatter) -> CollectionComposer:
        """The elements as they are here become the origins."""
        anew = self._with(tracks_origin=True, origin_formatter=origin_to_string)
        anew._place = Place(self.outputs, f"the origin after {self._place.label}", self._place)
        anew._origin_type = self.outputs.element_type
        return anew

    def with_input_element_to_string(self, input_element_to_string: Formatter) -> CollectionComposer:
        return self._with(input_formatter=input_element_to_string)

    def with_encoded_elements(self) -> CollectionComposer:
        return self._with(encodes=True)
