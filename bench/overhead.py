"""What supervision, metrics and alerts cost the main job."""

import shutil
import statistics
from pathlib import Path

from bench.contest import Job, command_of, timed
from bench.report import report
from tools.servers import free_port


def overhead(deals: Path, folder: Path, rounds: int = 41) -> None:
    """Each round gives one ratio to the bare run, so that a slow spell cancels out."""
    watched = f'metrics: {{prometheus: {{listen: "127.0.0.1:{free_port()}"}}}}\n'
    rules = ["dead_letters", "error_spike", "backlog", "system_errors", "outage", "poison_group", "failure"]
    unwatched = "alerts:\n  rules:\n" + "".join(f"    {rule}: off\n" for rule in rules)
    ways = {
        "bare": (unwatched, ["--no-supervisor"]),
        "supervision": (unwatched, []),
        "metrics and alerts": (watched, ["--no-supervisor"]),
    }
    times: dict[str, list[float]] = {way: [] for way in ways}
    for _ in range(rounds):
        for way, (keys, options) in ways.items():
            folder.mkdir()
            command = command_of("bycatch", Job(deals), folder)
            with (folder / "deals.yaml").open("a") as file:
                file.write(keys)
            times[way].append(timed([*command, *options], folder).seconds)
            shutil.rmtree(folder)
    bare = times.pop("bare")
    print(f"the main job with no supervisor, metrics or alerts: {statistics.median(bare):.3f} s")
    for way, taken in times.items():
        ratio = statistics.median(ours / plain for ours, plain in zip(taken, bare, strict=True))
        report(f"{way}, in percent more:", 100 * (ratio - 1), at_most=3)
