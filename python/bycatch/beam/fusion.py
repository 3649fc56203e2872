"""Steps in a row share one DoFn, since Beam's call of a DoFn costs more than most functions do."""

import time
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.transforms.window import TimestampedValue, WindowFn
from apache_beam.utils.windowed_value import WindowedValue

from bycatch.beam.batching import BatchWork, counted, windowed_as
from bycatch.composer import BATCH_ELEMENTS, Tagged
from bycatch.functions import FunctionStep


class Tracked(NamedTuple):
    """An element on its way from one DoFn to the next. A bare element is its own origin."""

    origin: Any
    value: Any


def origin_of(element: Any) -> Any:
    return element.origin if type(element) is Tracked else element


def value_of(element: Any) -> Any:
    return element.value if type(element) is Tracked else element


class Tap(NamedTuple):
    """Where the outputs of a step leave the DoFn. With no tag, they are its main output."""

    tag: str | None
    is_tracked: bool


def failures_tag(step: str) -> str:
    return f"failures of {step}"


class Fused(BatchWork):
    """Steps and taps are added while the pipeline is built. Only the first step has arguments."""

    # More objects alive at once set the garbage collector off, which costs more than the batch saves.
    largest_batch = 64

    def __init__(self, positional: int, takes_tracked: bool, window_fn: WindowFn, counters: str) -> None:
        self.steps: list[FunctionStep] = []
        self.taps: dict[str, list[Tap]] = {}
        self._positional = positional
        self._takes_tracked = takes_tracked
        self._window_fn = window_fn
        self._counters = counters
        self._failures = 0

    def _call_hooks(self, name: str) -> None:
        for step in self.steps:
            step.call_hook(name)

    def setup(self) -> None:
        self._call_hooks("setup")

    def start_bundle(self) -> None:
        self._call_hooks("start_bundle")

    def finish_bundle(self) -> None:
        self._call_hooks("finish_bundle")

    def teardown(self) -> None:
        self._call_hooks("teardown")

    @staticmethod
    def keywords_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """Beam passes a DoFn's own parameters by position, so these go by names that cannot clash with them."""
        return {f"_{key}": value for key, value in [*enumerate(args), *kwargs.items()]}

    def run(self, batch: list[WindowedValue], values: list[Any], side_inputs: dict[str, Any]) -> list[Any]:
        kwargs = {key[1:]: value for key, value in side_inputs.items()}
        args = tuple(kwargs.pop(str(index)) for index in range(self._positional))
        if self._takes_tracked:
            values = list(map(value_of, values))
        results: list[Any] = []
        start = time.perf_counter()
        for step in self.steps:
            call = step.with_arguments(args, kwargs) if step is self.steps[0] else step.function
            specials = (beam.TaggedOutput, Tagged, TimestampedValue, WindowedValue)
            values, batch, apart, dead = step.run(call, values, batch, specials)
            for output, carrier in apart:
                if isinstance(output, beam.TaggedOutput | Tagged):
                    results.append(
                        beam.TaggedOutput(f"{output.tag} of {step.name}", self._placed(output.value, carrier))
                    )
                else:
                    values.append(output.value)
                    batch.append(self._placed(output, carrier).with_value(carrier.value))
            for each in dead:
                self._failures += 1
                failure = counted(step.failure_of(each, origin_of(each.carrier.value), self._failures), self._counters)
                results.append(beam.TaggedOutput(failures_tag(step.name), each.carrier.with_value(failure)))
            for tag, is_tracked in self.taps.get(step.name, ()):
                tracked = (Tracked(origin_of(each.value), value) for each, value in zip(batch, values, strict=True))
                outputs = windowed_as(batch, tracked if is_tracked else values)
                results += outputs if tag is None else [beam.TaggedOutput(tag, output) for output in outputs]
        # Where steps wait, large batches share the waits.
        if time.perf_counter() - start > 0.25:
            self.largest_batch = BATCH_ELEMENTS
        return results

    def _placed(self, output: Any, carrier: WindowedValue) -> WindowedValue:
        if isinstance(output, TimestampedValue):
            windows = self._window_fn.assign(WindowFn.AssignContext(output.timestamp, output.value))
            return WindowedValue(output.value, output.timestamp, windows)
        return output if isinstance(output, WindowedValue) else carrier.with_value(output)
