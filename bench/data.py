"""Generates the benchmark's deals. The same shape always gives the same bytes."""

import csv
import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

STAGES = ["Prospecting", "Qualified", "Proposal", "Won", "Lost"]
WORDS = ["renewal", "priority", "partner", "inbound", "upsell", "trial", "emea", "retail"]
FOREIGN_WORDS = ["продление", "優先度", "associé", "Müller", "παλιός", "신규", "niño", "🚀"]


@dataclass(frozen=True)
class Shape:
    records: int = 2_000_000
    bad_share: float = 0.01
    wide: bool = False
    non_ascii: bool = False
    shuffled: bool = False


def _deal(index: int, shape: Shape, rng: random.Random) -> dict[str, Any]:
    words = FOREIGN_WORDS if shape.non_ascii else WORDS
    deal: dict[str, Any] = {
        "record_id": f"D-{index:08}",
        "amount": rng.randrange(10_000_000) / 100,
        "stage": rng.choice(FOREIGN_WORDS if shape.non_ascii else STAGES),
        "owner": {"id": rng.randrange(10_000), "name": rng.choice(words)},
        "tags": rng.sample(words, 2),
        "created": f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T{rng.randrange(24):02}:00:00Z",
    }
    if rng.random() < 0.02:
        del deal["stage"]
    if shape.wide:
        deal["notes"] = " ".join(rng.choices(words, k=100))
        deal["history"] = [{"at": rng.randrange(10**9), "stage": rng.choice(STAGES)} for _ in range(12)]
        deal |= {f"custom_{number}": rng.choice([rng.random(), rng.choice(words), None]) for number in range(25)}
    return dict(rng.sample(list(deal.items()), len(deal))) if shape.shuffled else deal


def write_deals(path: Path, shape: Shape) -> None:
    """A bad deal has no id, has a negative amount, or is cut short."""
    rng = random.Random(1)
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    with path.open("w", encoding="utf-8") as file:
        for index in range(shape.records):
            deal = _deal(index, shape, rng)
            fault = rng.randrange(3) if rng.random() < shape.bad_share else None
            if fault == 0:
                del deal["record_id"]
            elif fault == 1:
                deal["amount"] = -1 - deal["amount"]
            line = encode(deal)
            file.write((line[: rng.randrange(10, len(line) - 1)].rstrip() if fault == 2 else line) + "\n")


def write_csv(path: Path, records: int) -> None:
    """One row in a hundred has an amount that is no number, or lacks a cell."""
    rng = random.Random(1)
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["record_id", "amount", "stage", "owner_id", "owner", "note"])
        for index in range(records):
            deal = _deal(index, Shape(), rng)
            row = [deal["record_id"], deal["amount"], deal.get("stage"), *deal["owner"].values()]
            row.append(", ".join(deal["tags"]))
            fault = rng.randrange(200)
            writer.writerow(row[:-1] if fault == 0 else [row[0], "n/a", *row[2:]] if fault == 1 else row)


def write_accounts(path: Path, rows: int) -> None:
    """A side table that has every second deal's id, in no order."""
    rng = random.Random(1)
    ids = rng.sample(range(0, 2 * rows, 2), rows)
    path.write_text("".join(f'{{"id":"D-{number:08}","region":"{rng.choice(WORDS)}"}}\n' for number in ids))
