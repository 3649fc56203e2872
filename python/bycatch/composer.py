"""Python functions as steps over any iterable, with no Beam."""

import copy
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

from bycatch.failure import Failure
from bycatch.functions import HOOKS, BaseComposer, FunctionStep

BATCH_ELEMENTS = 1024
# The index of its first element in the input, and its elements.
Batch = tuple[int, list[Any]]
BoundStep = tuple[FunctionStep, Callable[[Any], Any]]


class Tagged(NamedTuple):
    """Returned by a function, it skips the later steps and goes to `Result.tagged`."""

    tag: str
    value: Any


class Flushed(list[Any]):
    """What a processor gives at the end of a bundle. These outputs are their own origins."""


class Processor(Protocol):
    """It may also have `setup`, `start_bundle`, `finish_bundle` and `teardown`."""

    @property
    def process(self) -> Callable[..., Iterable[Any] | None]: ...


@dataclass
class Result:
    """It unpacks as `outputs, failures`."""

    outputs: list[Any] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    tagged: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))

    def __iter__(self) -> Iterator[list[Any]]:
        return iter((self.outputs, self.failures))

    @property
    def failures_by_step(self) -> Counter[str]:
        return Counter(failure.pipeline_step for failure in self.failures)

    @classmethod
    def joined(cls, parts: Iterable[Result]) -> Result:
        whole = cls()
        for part in parts:
            whole.outputs += part.outputs
            whole.failures += part.failures
            for tag, values in part.tagged.items():
                whole.tagged[tag] += values
        return whole


def batches_of(elements: Iterable[Any], next_size: Callable[[], int]) -> Iterator[Batch]:
    if isinstance(elements, str | bytes | dict):
        raise TypeError("the input is one element; put it in a list")
    rest = iter(elements)
    first = 0
    while (size := next_size()) >= 1:
        batch: list[Any] = []
        try:
            batch.extend(itertools.islice(rest, size))
        except Exception:
            # What was taken from the input cannot be put back.
            if batch:
                yield first, batch
            raise
        if not batch:
            return
        yield first, batch
        first += size
    raise ValueError("a batch needs a size of at least 1")


class Bundle:
    """One batch on its way through the steps. Later ones join it at a step where elements wait for a retry."""

    def __init__(self, steps: list[BoundStep], later_batches: Iterator[Batch]) -> None:
        self._steps = steps
        self._later_batches = later_batches
        self._result = Result()
        self._origins: list[Any] = []
        self._positions: list[int] = []

    def result_of(self, batch: Batch) -> Result:
        self._result.outputs, _ = self._through(len(self._steps), batch)
        self._result.failures.sort(key=lambda failure: failure.position)
        return self._result

    def _through(self, step_count: int, batch: Batch) -> tuple[list[Any], list[int]]:
        """What the first steps make of a batch, with the index of each one's origin."""
        first, elements = batch
        indexes = self._add_origins(elements, first)
        for number in range(step_count):
            elements, indexes = self._run(number, elements, indexes)
        return elements, indexes

    def _add_origins(self, origins: list[Any], first: int) -> list[int]:
        self._origins += origins
        self._positions += range(first, first + len(origins))
        return list(range(len(self._origins) - len(origins), len(self._origins)))

    def _run(self, number: int, elements: list[Any], indexes: list[int]) -> tuple[list[Any], list[int]]:
        def more() -> bool:
            if (batch := next(self._later_batches, None)) is None:
                return False
            further, their_indexes = self._through(number, batch)
            elements.extend(further)
            indexes.extend(their_indexes)
            return True

        step, call = self._steps[number]
        step.call_hook("start_bundle")
        outputs, carried, tagged, dead = step.run(call, elements, indexes, (Tagged,), more)
        if isinstance(flushed := step.call_hook("finish_bundle"), Flushed):
            carried += self._add_origins(flushed, self._positions[-1] + 1)
            outputs += flushed
        self._result.failures += [
            step.failure_of(each, self._origins[each.carrier], self._positions[each.carrier]) for each in dead
        ]
        for (tag, value), _ in tagged:
            self._result.tagged[tag].append(value)
        return outputs, carried


class Composer(BaseComposer):
    """Nothing runs until `collect` or `batches`."""

    def __init__(self, elements: Iterable[Any]) -> None:
        self._elements = elements
        self._steps: tuple[BoundStep, ...] = ()

    @classmethod
    def of(cls, elements: Iterable[Any]) -> Composer:
        return cls(elements)

    def apply(self, name: str, processor: Processor, /, *args: Any, **kwargs: Any) -> Composer:
        def process(element: Any, *args: Any, **kwargs: Any) -> Iterable[Any]:
            outputs = processor.process(element, *args, **kwargs)
            return () if outputs is None else outputs

        hooks = {f"{hook}_action": getattr(processor, hook, None) for hook in HOOKS}
        finish = hooks["finish_bundle_action"] or tuple
        hooks["finish_bundle_action"] = lambda: Flushed(finish() or ())
        return self.flat_map(name, process, *args, **(hooks | kwargs))

    def collect(self) -> Result:
        return Result.joined(self._results(BATCH_ELEMENTS, may_be_endless=False))

    def batches(self, size: int = BATCH_ELEMENTS) -> Iterator[Result]:
        """For input that is endless, or too large to hold. Each batch is a bundle."""
        return self._results(size, may_be_endless=True)

    def _results(self, size: int, may_be_endless: bool) -> Iterator[Result]:
        # Copies, so that two runs share no breaker.
        steps = [
            (replace(step, settings=replace(step.settings, expects_more=may_be_endless)), call)
            for step, call in self._steps
        ]
        with ExitStack() as teardowns:
            for step, _ in steps:
                step.call_hook("setup")
                teardowns.callback(step.call_hook, "teardown")
            batches = batches_of(self._elements, lambda: size)
            for batch in batches:
                yield Bundle(steps, iter(()) if may_be_endless else batches).result_of(batch)

    def _then(self, step: FunctionStep, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Composer:
        longer = copy.copy(self)
        longer._steps += ((step, step.with_arguments(args, kwargs)),)
        longer._names += (step.name,)
        return longer
