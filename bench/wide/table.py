"""Each feature through each interface, on 10 records, on the usual count, and on ten times that."""

import shutil
from collections import defaultdict
from pathlib import Path

from bench.kafka import Course
from bench.report import report
from bench.wide import cases
from bench.wide.tickets import write_tickets
from tools.servers import Kafka, Postgres

SIZES = (10, 100_000, 1_000_000)


def wide(tmpfs: Path, disk: Path) -> None:
    seconds: dict[tuple[str, str], list[float]] = defaultdict(list)

    def note(rows: cases.Rows) -> None:
        for feature, interface, taken in rows:
            seconds[feature, interface].append(taken)

    folders = [tmpfs / f"tickets_{size}" for size in SIZES]
    for size, tickets in zip(SIZES, folders, strict=True):
        tickets.mkdir()
        write_tickets(tickets, size)
        for case in (cases.steps, cases.files, cases.letters):
            note(case(tickets))

    with Kafka(disk, starts_quickly=False) as kafka, Postgres(Path("/var/tmp")) as postgres:
        course = Course(kafka.brokers, disk)
        list(cases.services(folders[1], course, postgres))  # The broker's first work is slow.
        for tickets in folders:
            note(cases.services(tickets, course, postgres))
    for tickets in folders:
        shutil.rmtree(tickets)

    print("| Feature | Through | 10 records, ms | 100,000, s | A million, s |\n|---|---|---|---|---|")
    for (feature, interface), (tiny, usual, tenfold) in seconds.items():
        print(f"| {feature} | {interface} | {1000 * tiny:.0f} | {usual:.2f} | {tenfold:.2f} |")
    worst, (_, usual, tenfold) = max(seconds.items(), key=lambda entry: entry[1][2] / entry[1][1])
    report(f"the most time for ten times the records, in {' through '.join(worst)}:", tenfold / usual, at_most=15)
