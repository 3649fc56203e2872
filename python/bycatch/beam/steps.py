"""A pipeline file's steps as one transform."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.utils.windowed_value import WindowedValue

from bycatch import steps
from bycatch.beam.batching import BatchWork, counted, in_batches, windowed_as


class EmbeddedFile(BatchWork):
    """The file's text and its tables travel with the job. `${NAME}` is left for each worker, so no secret does."""

    def __init__(self, file: steps.Steps) -> None:
        self._path = Path(file.path)
        self._text = file.text
        self._assignments = file.assignments
        self._side_files = {key: (Path(path).name, Path(path).read_bytes()) for key, path in file.side_files.items()}

    def setup(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="bycatch-")
        assignments = list(self._assignments)
        for key, (name, content) in self._side_files.items():
            copy = Path(self._folder.name, key, name)
            copy.parent.mkdir()
            copy.write_bytes(content)
            assignments.append(f"{key}={copy}")
        # An `exec` program runs in the file's own folder, if this machine has it.
        path = self._path if self._path.parent.is_dir() else Path(self._folder.name, self._path.name)
        self._runner = steps.Runner(str(path), self._text, assignments, expects_more=True)

    def teardown(self) -> None:
        vars(self).pop("_runner", None)
        self._folder.cleanup()

    def run(self, batch: list[WindowedValue], values: list[Any], side_inputs: dict[str, Any]) -> list[Any]:
        outputs, carriers, dead = self._runner.run(values, batch)
        self.largest_batch = self._runner.batch_size()
        failures = [beam.TaggedOutput("failures", carrier.with_value(counted(failure))) for failure, carrier in dead]
        return windowed_as(carriers, outputs) + failures


class Steps(beam.PTransform):
    """Takes `bytes`, `str`, `dict` or Pub/Sub messages. Its result has `outputs`, in the same form, and `failures`."""

    def __init__(self, file: steps.Steps) -> None:
        super().__init__()
        self._work = EmbeddedFile(file)
        self.label = f"Steps({Path(file.path).name})"

    @classmethod
    def from_yaml(cls, path: str | os.PathLike[str], overrides: Mapping[str, object] | None = None) -> Steps:
        return cls(steps.Steps(path, overrides))

    def expand(self, inputs: beam.PCollection) -> Any:
        result = inputs | "Run" >> in_batches(self._work, inputs, {}).with_outputs("failures", main="outputs")
        if inputs.element_type in (bytes, str) or hasattr(inputs.element_type, "_from_message"):
            result.outputs.element_type = inputs.element_type
        return result
