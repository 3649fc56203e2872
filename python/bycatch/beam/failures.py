"""Where failures go: by category, to BigQuery, to an error handler, or to the store."""

import copy
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.transforms import error_handling

from bycatch import _native
from bycatch.failure import Failure
from bycatch.pipeline import Pipeline

_CATEGORIES = ("validation", "poison")
BIGQUERY_SCHEMA = {
    "fields": [
        {"name": name, "type": _native.bigquery_type_of(name), "mode": "NULLABLE"} for name in _native.letter_columns()
    ]
}


class ByCategory(beam.PTransform):
    """Gives a dict with the PCollections `validation` and `poison`."""

    def expand(self, failures: beam.PCollection) -> dict[str, beam.PCollection]:
        parts = failures | "Part" >> beam.Partition(
            lambda failure, _: _CATEGORIES.index(failure.category), len(_CATEGORIES)
        )
        return dict(zip(_CATEGORIES, parts, strict=True))


class ErrorHandler(error_handling.ErrorHandler):
    """Beam's own, except that it refuses what is added too late, which that one drops."""

    def add_error_pcollection(self, pcoll: beam.PCollection) -> None:
        self._refuse_if_closed()
        super().add_error_pcollection(pcoll)

    def close(self) -> None:
        self._refuse_if_closed()
        super().close()

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise RuntimeError("the error handler is closed already")


class _Import(beam.DoFn):
    def __init__(self, file: Pipeline) -> None:
        self._name, self._text, self._assignments = Path(file.path).name, Path(file.path).read_bytes(), file.assignments

    def process(self, failures: list[Failure]) -> Any:
        with tempfile.TemporaryDirectory(prefix="bycatch-") as folder:
            pipeline = Pipeline(Path(folder, self._name))
            pipeline.assignments = self._assignments
            Path(pipeline.path).write_bytes(self._text)
            yield pipeline.add_failures(failures)["imported"]


class WriteToStore(beam.PTransform):
    """Adds failures to the dead letters of a pipeline file, and gives the count of each batch that was added.

    Workers on other machines need a file with `store: {postgres: ...}`.
    """

    def __init__(self, path: str | os.PathLike[str], overrides: Mapping[str, object] | None = None) -> None:
        super().__init__()
        self._file = Pipeline(path, overrides)

    def expand(self, failures: beam.PCollection) -> beam.PCollection:
        # Making the store here finds a wrong file early, and spares the workers a race for it.
        self._file.add_failures([])
        state_dir = self._file.status()["state_dir"]
        file = copy.copy(self._file)
        file.assignments = [*file.assignments, f"state_dir={state_dir}"]
        return (
            failures
            # Where none is late, and so none is dropped.
            | "Unwindow" >> beam.WindowInto(beam.window.GlobalWindows())
            # The runner keeps what has passed here, so a bundle that is retried brings the very same failures.
            | "Fix" >> beam.Reshuffle()
            | "Batch" >> beam.BatchElements(min_batch_size=5000, max_batch_size=5000)
            | "Import" >> beam.ParDo(_Import(file))
        )
