"""Kills the real command at random moments, and checks each record's outcome by its id."""

import argparse
import contextlib
import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.endurance.rig import Api, Rig, line_of, require, workers_of

RECORDS = 30_000


def kill(run: subprocess.Popen[bytes], target: str) -> bool:
    """Whether the target was there. The run has not been waited for, so its id is still its own."""
    if target == "both":
        os.killpg(run.pid, signal.SIGKILL)
    elif target == "supervisor":
        run.kill()
    else:
        for worker in workers_of(run):
            with contextlib.suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)
                return True
        return False
    return run.wait() == -signal.SIGKILL


def run_round(rig: Rig, chance: random.Random, longest_life: float, kills: Counter[str], wanted: int) -> None:
    """One input from start to end, with kills until there have been enough."""
    while True:
        run = rig.start(subprocess.DEVNULL)
        try:
            # A supervisor gives up after three deaths with no progress, so it gets at most two.
            for target in ["worker"] * chance.choice([0, 0, 1, 2]) + [chance.choice(["both", "both", "supervisor"])]:
                if kills.total() >= wanted:
                    break
                # Squared, so that many land in start-up and recovery.
                time.sleep(longest_life * chance.random() ** 2)
                if run.poll() is None and kill(run, target):
                    kills[target] += 1
            code = run.wait(timeout=120)
            # However busy the machine is, the kills must come to fall all over the input.
            longest_life *= 1.1
        finally:
            run.kill()
        require(code in (0, -signal.SIGKILL), f"the run exited with {code}:\n{rig.log_tail()}")
        if code == 0 or chance.random() < 0.2:
            rig.ask("verify")
        if code == 0:
            rig.check_books(RECORDS)
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the bycatch command")
    parser.add_argument("--kills", type=int, default=25)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    api, chance, text = Api(), random.Random(options.seed), "".join(map(line_of, range(RECORDS)))
    kills: Counter[str] = Counter()
    rounds, undisturbed = 0, 0.0
    while kills.total() < options.kills:
        with tempfile.TemporaryDirectory() as folder:
            # With this little memory, dead letters end an epoch every few thousand records.
            rig = Rig(options.command, Path(folder), api, source="in.jsonl", memory="1MiB", retention="1d")
            (rig.folder / "in.jsonl").write_text(text)
            began = time.monotonic()
            # The first round has no kills, and sets the pace of the others.
            run_round(rig, chance, undisturbed / 8, kills, options.kills if rounds else 0)
            undisturbed = undisturbed or time.monotonic() - began
            rounds += 1
    print(f"{kills.total()} kills {dict(kills)} in {rounds - 1} rounds of {RECORDS} records: none lost or doubled")


if __name__ == "__main__":
    main()
