"""Gathers elements into batches within a bundle, each with its own window, timestamp and pane."""

import sys
from collections.abc import Iterable
from typing import Any

import apache_beam as beam
from apache_beam.metrics import Metrics
from apache_beam.utils.windowed_value import WindowedValue

from bycatch.composer import BATCH_ELEMENTS
from bycatch.failure import Failure

FAILURE_COUNTERS = "bycatch-failures"
BATCH_BYTES = 4 << 20


class BatchWork:
    """What is done with each batch. The methods are called as a DoFn's are."""

    largest_batch = BATCH_ELEMENTS

    def setup(self) -> None: ...
    def start_bundle(self) -> None: ...
    def finish_bundle(self) -> None: ...
    def teardown(self) -> None: ...

    def run(self, batch: list[WindowedValue], values: list[Any], side_inputs: dict[str, Any]) -> list[Any]:
        """Gives windowed values, bare or tagged."""
        raise NotImplementedError


class InBatches(beam.DoFn):
    """For the global window and no side inputs, where Beam's quickest way of calling it will do."""

    def __init__(self, work: BatchWork) -> None:
        self.work = work
        self._size = 32
        self._batch: list[WindowedValue] = []

    def setup(self) -> None:
        self.work.setup()

    def start_bundle(self) -> None:
        self._batch = []
        self.work.start_bundle()

    def process(self, element: Any, windowed: Any = beam.DoFn.WindowedValueParam) -> Any:
        self._batch.append(windowed)
        if len(self._batch) >= self._size:
            return self._flush()

    def finish_bundle(self) -> Any:
        outputs = self._flush()
        self.work.finish_bundle()
        return outputs

    def teardown(self) -> None:
        self.work.teardown()

    def _flush(self) -> list[Any]:
        batch, self._batch = self._batch, []
        return self._run(batch, {})

    def _run(self, batch: list[WindowedValue], side_inputs: dict[str, Any]) -> list[Any]:
        if not batch:
            return []
        values = [windowed.value for windowed in batch]
        sample = values[::16]
        fitting = BATCH_BYTES * len(sample) // sum(map(sys.getsizeof, sample))
        self._size = max(1, min(self.work.largest_batch, 4 * self._size, fitting))
        return self.work.run(batch, values, side_inputs)


class InBatchesByWindow(InBatches):
    """Asking for the window makes Beam call it once for each. Side inputs differ by window, and so then do batches."""

    def start_bundle(self) -> None:
        self._batches: dict[Any, tuple[list[WindowedValue], dict[str, Any]]] = {}
        self._count = 0
        super().start_bundle()

    def process(
        self,
        element: Any,
        windowed: Any = beam.DoFn.WindowedValueParam,
        window: Any = beam.DoFn.WindowParam,
        **side_inputs: Any,
    ) -> Any:
        self._batches.setdefault(window if side_inputs else None, ([], side_inputs))[0].append(windowed)
        self._count += 1
        if self._count >= self._size:
            return self._flush()

    def _flush(self) -> list[Any]:
        batches, self._batches, self._count = self._batches, {}, 0
        return [output for batch, side_inputs in batches.values() for output in self._run(batch, side_inputs)]


def in_batches(work: BatchWork, inputs: beam.PCollection, side_inputs: dict[str, Any]) -> beam.ParDo:
    is_plain = not side_inputs and isinstance(inputs.windowing.windowfn, beam.window.GlobalWindows)
    return beam.ParDo((InBatches if is_plain else InBatchesByWindow)(work), **side_inputs).with_output_types(Any)


def windowed_as(carriers: list[WindowedValue], values: Iterable[Any]) -> list[WindowedValue]:
    return list(map(WindowedValue.with_value, carriers, values, strict=True))


def counted(failure: Failure, namespace: str = FAILURE_COUNTERS) -> Failure:
    Metrics.counter(namespace, failure.pipeline_step).inc()
    return failure
