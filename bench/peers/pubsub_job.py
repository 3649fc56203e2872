"""The main job as a subscriber with Google's Python client: pubsub_job.py SUBSCRIPTION COUNT"""

import json
import sys
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from google.cloud import pubsub_v1


def clean(data: bytes) -> str:
    deal = json.loads(data)
    if not deal.get("record_id"):
        raise ValueError("record_id is missing")
    amount = float(deal.get("amount", 0))
    if amount < 0:
        raise ValueError("amount is negative")
    row = {"record_id": str(deal["record_id"]), "amount": amount, "stage": deal.get("stage", "Unknown")}
    return json.dumps(row | {"_processed_at": datetime.now(UTC).isoformat()})


def main(subscription: str, count: int) -> None:
    seen: set[str] = set()
    lock, is_done = threading.Lock(), threading.Event()
    with Path("good.jsonl").open("w") as good, Path("bad.jsonl").open("w") as bad:

        def take(message: Any) -> None:
            try:
                file, line = good, clean(message.data)
            except (ValueError, TypeError) as error:
                file, line = bad, json.dumps({"raw_message": message.data.decode(), "error_message": str(error)})
            with lock:
                file.write(line + "\n")
                seen.add(message.message_id)
            message.ack()
            if len(seen) == count:
                is_done.set()

        with pubsub_v1.SubscriberClient() as client:
            limits = pubsub_v1.types.FlowControl(max_messages=20_000)
            pull = client.subscribe(subscription, take, limits, await_callbacks_on_shutdown=True)
            is_done.wait()
            pull.cancel()
            pull.result()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
