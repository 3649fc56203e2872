"""Durable runs and their dead letters. The command does the work, in a process of its own."""

import json
import logging
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bycatch._native import FatalError
from bycatch.command import COMMAND
from bycatch.failure import Failure
from bycatch.steps import assignments_of

SELECTORS = ("id", "group", "step", "category", "since", "where")


class Pipeline:
    """A pipeline file. Keywords are the command's options: `dry_run=True` is `--dry-run`, and a list repeats one.

    Results are the objects that the command prints with `--json`. A fatal error or bad usage raises `FatalError`.
    """

    def __init__(self, path: str | os.PathLike[str], overrides: Mapping[str, object] | None = None) -> None:
        self.path = os.path.abspath(path)
        self.assignments = assignments_of(overrides)

    def run(self, **options: object) -> dict[str, Any]:
        """Returns the ledger, and a `state` that says whether it finished, was drained or paused."""
        return self._one("run", options)

    def status(self) -> dict[str, Any]:
        return self._one("status", {})

    def groups(self, **selection: object) -> list[dict[str, Any]]:
        return list(self._objects("dlq groups", selection))

    def dead_letters(self, **selection: object) -> Iterator[dict[str, Any]]:
        return self._objects("dlq export", selection)

    def replay(self, **selection: object) -> dict[str, Any]:
        """It needs a selection, or `all=True`."""
        return self._one("dlq replay", selection)

    def discard(self, **selection: object) -> dict[str, Any]:
        return self._one("dlq discard", selection)

    def add_failures(self, failures: Iterable[Failure]) -> dict[str, Any]:
        """Stores them as open dead letters. One that the store has had is not added again."""
        with tempfile.NamedTemporaryFile(suffix=".jsonl") as letters:
            letters.writelines(failure._to_import() for failure in failures)
            letters.flush()
            return self._one("dlq import", {}, letters.name)

    def _one(self, command: str, options: Mapping[str, object], *operands: str) -> dict[str, Any]:
        *_, last = self._objects(command, options, *operands)
        return last

    def _objects(self, command: str, options: Mapping[str, object], *operands: str) -> Iterator[dict[str, Any]]:
        words = [str(COMMAND), *command.split(), self.path, *operands, "--json"]
        # No letter has the id 0. With no option at all, an empty selection would be every letter.
        if any(options.get(name) in ([], ()) for name in SELECTORS):
            options = {**options, "id": 0}
        for name, given in [*options.items(), ("set", self.assignments)]:
            for value in given if isinstance(given, list | tuple) else [given]:
                if value is not None and value is not False:
                    words.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
        with (
            tempfile.TemporaryFile("w+", errors="replace") as log,
            subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log) as process,
        ):
            try:
                yield from map(json.loads, process.stdout or ())
            except BaseException:
                process.terminate()
                raise
            # 3 is a pause and 4 is about dead records, which the result shows.
            failed = process.wait() not in (0, 3, 4)
            log.seek(0)
            if failed:
                raise FatalError(log.read().strip())
            for line in log:
                logging.getLogger("bycatch").warning("%s", line.rstrip())
