"""Keeps one run going under faults and triage, and checks each record, the memory and the size of the state."""

import argparse
import itertools
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

from tests.endurance.rig import Api, Rig, line_of, require, workers_of

# SQLite's log and page cache take some minutes to reach their sizes.
SHORTEST_TREND_SECONDS = 600
# A quarter's peak may pass the second quarter's by this share, and by this amount.
GROWTH_SHARE = 0.05
GROWTH_SLACK = {"memory KiB": 512, "state KiB": 512, "open files": 16}


class Producer(threading.Thread):
    def __init__(self, pipe: IO[bytes], records: int, rate: int) -> None:
        super().__init__(daemon=True)
        self.pipe, self.records, self.rate = pipe, records, rate
        self.start()

    def run(self) -> None:
        began, step = time.monotonic(), max(1, self.rate // 10)
        for first in range(0, self.records, step):
            time.sleep(max(0, began + first / self.rate - time.monotonic()))
            self.pipe.write("".join(map(line_of, range(first, min(first + step, self.records)))).encode())
            self.pipe.flush()


class Operator:
    """Makes trouble, and does what people do about it."""

    def __init__(self, rig: Rig, trouble_seconds: float) -> None:
        self.rig, self.trouble_seconds = rig, trouble_seconds
        self.mended: set[int] = set()

    def actions(self) -> list[Callable[[], object]]:
        return [
            lambda: self.take_api_down(503),
            self.mend_and_replay,
            lambda: self.rig.ask("update"),
            lambda: self.take_api_down(429),
            self.discard,
            self.pause,
            self.verify,
        ]

    def take_api_down(self, status: int) -> None:
        self.rig.api.outage = status
        time.sleep(self.trouble_seconds)
        self.rig.api.outage = None

    def pause(self) -> None:
        self.rig.ask("pause")
        time.sleep(self.trouble_seconds)
        self.rig.ask("resume")

    def mend_and_replay(self) -> None:
        if letters := self.rig.ask("dlq export", "--category", "validation"):
            chosen = ["--category", "validation", "--where", f"id <= {letters[-1]['id']}"]
            self.rig.ask("dlq edit", *chosen, "--field", "amount=1")
            self.rig.ask("dlq replay", *chosen)
            self.mended.update(letter["position"] - 1 for letter in letters)

    def discard(self) -> None:
        if letters := self.rig.ask("dlq export", "--category", "poison"):
            self.rig.ask("dlq discard", "--category", "poison", "--where", f"id <= {letters[-1]['id']}")
            self.rig.book_letters(letters)

    def verify(self) -> None:
        self.rig.take_rolled_files()
        self.rig.ask("verify", "--allow-moved")


def measure(processes: list[int], state: Path) -> dict[str, int]:
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in processes)
    return {
        "memory KiB": pages * os.sysconf("SC_PAGE_SIZE") // 1024,
        # Blocks, since the spool is a sparse file.
        "state KiB": sum(path.stat().st_blocks for path in state.rglob("*")) // 2,
        "open files": sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in processes),
    }


def check_trend(samples: list[dict[str, int]]) -> None:
    quarters = [samples[len(samples) * n // 4 : len(samples) * (n + 1) // 4] for n in range(4)]
    peaks = {name: [max(sample[name] for sample in quarter) for quarter in quarters] for name in GROWTH_SLACK}
    print("peaks by quarter:", peaks)
    for name, (_, second, *later) in peaks.items():
        require(max(later) <= second * (1 + GROWTH_SHARE) + GROWTH_SLACK[name], f"{name} did not level off")


def soak(rig: Rig, seconds: int, rate: int) -> list[dict[str, int]]:
    pace = min(2.0, seconds / 25)
    operator, samples = Operator(rig, pace), []
    with rig.start(subprocess.PIPE) as run:
        try:
            assert run.stdin is not None
            producer = Producer(run.stdin, seconds * rate, rate)
            while run.poll() is None and rig.ask("status")[0]["read"] == 0:
                time.sleep(0.05)
            workers = workers_of(run)
            for turn, action in enumerate(itertools.cycle(operator.actions())):
                if not producer.is_alive() and turn >= len(operator.actions()):
                    break
                time.sleep(pace)
                # A new worker would hide a leak.
                require(run.poll() is None and workers_of(run) == workers, f"the worker died:\n{rig.log_tail()}")
                samples.append(measure([run.pid, *workers], rig.folder / ".bycatch"))
                action()
            run.stdin.close()
            require(run.wait(timeout=120) == 0, f"the run failed:\n{rig.log_tail()}")
        finally:
            run.kill()
    operator.verify()
    rig.check_books(seconds * rate, frozenset(operator.mended))
    print(f"{seconds * rate} records and {len(samples)} faults or commands in {seconds} s: none lost or doubled")
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the bycatch command")
    parser.add_argument("--seconds", type=int, default=4)
    parser.add_argument("--rate", type=int, default=1000, help="records a second")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(options.command, Path(folder), Api(), source="-", memory="256MiB", retention="10s")
        samples = soak(rig, options.seconds, options.rate)
    if options.seconds >= SHORTEST_TREND_SECONDS:
        check_trend(samples)
    else:
        print(f"skipped: whether memory and state level off is judged only from {SHORTEST_TREND_SECONDS} s on")


if __name__ == "__main__":
    main()
