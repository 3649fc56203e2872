"""The PCollections at each point of a composer."""

import functools
from typing import Any

import apache_beam as beam

from bycatch.beam.fusion import Fused, Tap, failures_tag, value_of
from bycatch.functions import FunctionStep


class Place:
    """The elements at one point of a composer, and the failures up to there. PCollections are made on demand."""

    def __init__(self, elements: beam.PCollection, label: str, before: Place | None = None) -> None:
        self._elements = elements
        self.label = label
        self.before = before
        self.element_type = elements.element_type

    @functools.cached_property
    def bare(self) -> beam.PCollection:
        return self._elements

    @functools.cached_property
    def tracked(self) -> beam.PCollection:
        return self.bare

    def own_failures(self) -> list[beam.PCollection]:
        return []

    def own_tagged(self, tag: str) -> list[beam.PCollection]:
        return []

    def way(self) -> list[Place]:
        return [*(self.before.way() if self.before else []), self]

    @functools.cached_property
    def failures(self) -> beam.PCollection:
        return self._flatten("Get all failures", [each for place in self.way() for each in place.own_failures()])

    @functools.cached_property
    def _tagged(self) -> dict[str, beam.PCollection]:
        return {}

    def tagged(self, tag: str) -> beam.PCollection:
        if tag not in self._tagged:
            self._tagged[tag] = self._flatten(
                f"Get {tag}", [each for place in self.way() for each in place.own_tagged(tag)]
            )
        return self._tagged[tag]

    def _flatten(self, label: str, parts: list[beam.PCollection]) -> beam.PCollection:
        return tuple(parts) | f"{label} of {self.label}" >> beam.Flatten(pipeline=self._elements.pipeline)


class AfterFunction(Place):
    def __init__(self, fused: Fused, outputs: Any, name: str, before: Place) -> None:
        super().__init__(outputs[None], name, before)
        self.fused = fused
        self.outputs = outputs

    def _tap(self, is_tracked: bool) -> beam.PCollection:
        tag = f"{'tracked outputs' if is_tracked else 'outputs'} of {self.label}" if self.fused.taps else None
        self.fused.taps.setdefault(self.label, []).append(Tap(tag, is_tracked))
        return self.outputs[tag]

    @functools.cached_property
    def bare(self) -> beam.PCollection:
        return self._tap(is_tracked=False)

    @functools.cached_property
    def tracked(self) -> beam.PCollection:
        return self._tap(is_tracked=True)

    def own_failures(self) -> list[beam.PCollection]:
        return [self.outputs[failures_tag(self.label)]]

    def own_tagged(self, tag: str) -> list[beam.PCollection]:
        return [self.outputs[f"{tag} of {self.label}"]]


class AfterDoFn(Place):
    def __init__(self, outputs: Any, step: FunctionStep, element_type: Any, before: Place) -> None:
        super().__init__(outputs[None], step.name, before)
        self.outputs = outputs
        self.element_type = element_type
        self._is_tracked = step.settings.tracks_origin

    @functools.cached_property
    def bare(self) -> beam.PCollection:
        bare = self._elements
        if self._is_tracked:
            bare = bare | f"Remove origin of {self.label}" >> beam.Map(value_of)
        bare.element_type = self.element_type
        return bare

    @functools.cached_property
    def tracked(self) -> beam.PCollection:
        return self._elements

    def own_failures(self) -> list[beam.PCollection]:
        return [self.outputs[failures_tag(self.label)]]

    def own_tagged(self, tag: str) -> list[beam.PCollection]:
        return [self.outputs[tag]]
