"""Turns the exceptions of a user's own DoFn into failures."""

import copy
import functools
import types
from collections.abc import Callable, Iterable
from typing import Any

import apache_beam as beam
from apache_beam.transforms.window import TimestampedValue
from apache_beam.utils.windowed_value import WindowedValue

from bycatch.beam.batching import counted
from bycatch.beam.fusion import Tracked, failures_tag, origin_of, value_of
from bycatch.functions import FunctionStep


def with_origin(origin: Any, output: Any) -> Any:
    if isinstance(output, TimestampedValue):
        return TimestampedValue(Tracked(origin, output.value), output.timestamp)
    if isinstance(output, WindowedValue):
        return output.with_value(Tracked(origin, output.value))
    return output if isinstance(output, beam.TaggedOutput) else Tracked(origin, output)


class Guard:
    """State and timers are valid only during a call of `process`, so retries are waited for inside it."""

    def __init__(self, step: FunctionStep, is_keyed: bool, counters: str) -> None:
        self.step = step
        self.is_keyed = is_keyed
        self.counters = counters
        self.failures = 0

    def run(self, process: Callable[..., Any], element: Any, args: Any, kwargs: Any) -> list[Any]:
        def call(value: Any) -> Iterable[Any]:
            # Beam's `WindowedValueParam` holds the element as it travels.
            bare = [
                each.with_value(value) if isinstance(each, WindowedValue) and each.value is element else each
                for each in args
            ]
            outputs = process(value, *bare, **kwargs)
            return () if outputs is None else outputs

        carried = element[1] if self.is_keyed else element
        origin = origin_of(carried)
        outputs, _, _, dead = self.step.run(call, [value_of(carried)], [None])
        if dead:
            self.failures += 1
            failure = counted(self.step.failure_of(dead[0], origin, self.failures), self.counters)
            return [beam.TaggedOutput(failures_tag(self.step.name), failure)]
        return [with_origin(origin, output) for output in outputs] if self.step.settings.tracks_origin else outputs


def guarded(original: beam.DoFn, guard: Guard) -> beam.DoFn:
    """A copy of the same class, whose `process` has the same parameters: that is where Beam looks for all else."""
    fn = copy.copy(original)
    if own_process := vars(fn).get("process"):

        @functools.wraps(own_process)
        def function(element: Any, *args: Any, **kwargs: Any) -> Any:
            return guard.run(own_process, element, args, kwargs)

        fn.process = function
        return fn

    @functools.wraps(type(fn).process)
    def method(self: beam.DoFn, element: Any, *args: Any, **kwargs: Any) -> Any:
        return guard.run(types.MethodType(type(self).process, self), element, args, kwargs)

    fn.process = types.MethodType(method, fn)
    return fn
