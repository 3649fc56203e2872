"""Support tickets: a shape unlike the main job's, with spaces, escapes, optional keys, and lengths that vary widely."""

import csv
import json
import random
from pathlib import Path
from typing import Any

PHRASES = [
    'says "no"',
    "C:\\temp\\log",
    "naïve café",
    "line\nbreak",
    "注文番号",
    "cannot log in",
    "refund",
    "🙂",
]
PRIORITIES = ["low", "normal", "high", "urgent"]
AGENTS = 5000


def ticket(number: int, rng: random.Random) -> dict[str, Any]:
    day = f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
    made: dict[str, Any] = {
        "ticketNumber": rng.choice([number, str(number)]),
        "priority": "asap" if rng.random() < 0.01 else rng.choice(PRIORITIES),
        "openedAt": rng.choice([f"{day}T09:30:00+02:00", f"{day} 09:30", f"{day}T07:30:00.123Z"]),
        "requester": {"email": f"user{rng.randrange(10**6)}@example.com", "plan": {"seats": rng.randrange(500)}},
        "agent": f"a{rng.randrange(AGENTS)}",
        "refund": f"{rng.randrange(10**5) / 100:.2f}",
        "body": " ".join(rng.choices(PHRASES, k=min(200, int(rng.paretovariate(1.3))))),
        "comments": [{"by": rng.randrange(99), "text": rng.choice(PHRASES)} for _ in range(rng.randint(1, 3))],
    }
    return made | {f"x_{rng.randrange(40)}": rng.random() for _ in range(rng.randrange(3))}


def write_tickets(folder: Path, count: int) -> None:
    """About 1% have a priority that does not exist. Past 50,000 they repeat, to save time."""
    rng = random.Random(2)
    tickets = [ticket(number, rng) for number in range(min(count, 50_000))]
    repeats = count // len(tickets)
    (folder / "in.jsonl").write_text("".join(json.dumps(each) + "\n" for each in tickets) * repeats)
    with (folder / "in.csv").open("w", newline="") as file:
        columns = ["ticketNumber", "priority", "openedAt", "agent", "refund", "body"]
        writer = csv.DictWriter(file, columns, extrasaction="ignore", delimiter=";")
        writer.writeheader()
        writer.writerows(tickets * repeats)
    agents = [json.dumps({"id": f"a{number}", "team": rng.choice(PHRASES)}) + "\n" for number in range(AGENTS)]
    (folder / "agents.jsonl").write_text("".join(agents))
