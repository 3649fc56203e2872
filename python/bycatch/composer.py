"""Python functions as steps over any iterable, with no Beam."""

import copy
import dataclasses
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from bycatch.failure import Failure
from bycatch.functions import HOOKS, BaseComposer, FunctionStep

BATCH_ELEMENTS = 1024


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


def batches_of(elements: Iterable[Any], next_size: Callable[[], int]) -> Iterator[tuple[int, list[Any]]]:
    """Each with the index of its first element."""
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


class Composer(BaseComposer):
    """Nothing runs until `collect` or `batches`."""

    def __init__(self, elements: Iterable[Any]) -> None:
        self._elements = elements
        self._steps: tuple[tuple[FunctionStep, Callable[[Any], Any]], ...] = ()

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
        return Result.joined(self.batches())

    def batches(self, size: int = BATCH_ELEMENTS) -> Iterator[Result]:
        """For input that is endless, or too large to hold. Each batch is a bundle."""
        # Copies, so that two runs share no breaker.
        steps = [(dataclasses.replace(step), call) for step, call in self._steps]
        with ExitStack() as teardowns:
            for step, _ in steps:
                step.call_hook("setup")
                teardowns.callback(step.call_hook, "teardown")
            for first, origins in batches_of(self._elements, lambda: size):
                result = Result(origins)
                indexes = list(range(len(origins)))
                for step, call in steps:
                    step.call_hook("start_bundle")
                    result.outputs, indexes, tagged, dead = step.run(call, result.outputs, indexes, (Tagged,))
                    if isinstance(flushed := step.call_hook("finish_bundle"), Flushed):
                        indexes += range(len(origins), len(origins) + len(flushed))
                        origins = origins + flushed
                        result.outputs += flushed
                    result.failures += [
                        step.failure_of(each, origins[each.carrier], first + each.carrier) for each in dead
                    ]
                    for (tag, value), _ in tagged:
                        result.tagged[tag].append(value)
                result.failures.sort(key=lambda failure: failure.position)
                yield result

    def _then(self, step: FunctionStep, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Composer:
        longer = copy.copy(self)
        longer._steps += ((step, step.with_arguments(args, kwargs)),)
        longer._names += (step.name,)
        return longer
