"""`./dev demo kafka`: two copies take a topic into a table, and one of them is killed on the way."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from tools.servers import Kafka, Postgres

DEALS = 100_000


def show(command: str) -> None:
    print(f"\n$ {command}", flush=True)
    subprocess.run(command, shell=True, check=True)


def wait_for(holds: Callable[[dict[str, Any]], bool]) -> None:
    for _ in range(600):
        status = subprocess.run(["bycatch", "status", "deals.yaml", "--json"], capture_output=True, check=True)
        if holds(json.loads(status.stdout)):
            return
        time.sleep(0.2)
    sys.exit("The copies are stuck; their logs are in build/demo.")


def send(brokers: str, numbers: range) -> None:
    """One deal in 500 has a negative amount, and one in 2,000 is too large for its column."""
    producer = Producer({"bootstrap.servers": brokers})
    for n in numbers:
        amount = -1 if n % 500 == 1 else 1e9 if n % 2000 == 2 else n / 100
        producer.produce("deals", json.dumps({"record_id": f"D-{n}", "amount": amount}), f"D-{n}")
    producer.flush()


def start_copy(number: int) -> subprocess.Popen[bytes]:
    with open(f"copy-{number}.log", "wb") as log:
        command = ["setpriv", "--pdeathsig", "TERM", "bycatch", "run", "deals.yaml"]
        return subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)


def main() -> None:
    print("Starting Kafka and PostgreSQL on loopback...", flush=True)
    with Kafka() as kafka, Postgres() as postgres:
        os.environ |= {"BROKERS": kafka.brokers, "DATABASE_URL": postgres.url}
        admin = AdminClient({"bootstrap.servers": kafka.brokers, "log_level": 0})
        for created in admin.create_topics([NewTopic("deals", 6, 1), NewTopic("dead-deals", 1, 1)]).values():
            created.result()
        show('psql "$DATABASE_URL" -c "CREATE TABLE deals (record_id text, amount numeric(8, 2))"')
        show("cat deals.yaml")

        print("\nStarting two copies of `bycatch run deals.yaml`...", flush=True)
        doomed, survivor = start_copy(1), start_copy(2)
        wait_for(lambda status: [len(copy["partitions"]) for copy in status.get("copies", [])] == [3, 3])
        send(kafka.brokers, range(DEALS // 2))
        show("bycatch status deals.yaml")

        print(f"\nKilling one with SIGKILL, and sending the rest of {DEALS:,} deals...", flush=True)
        os.killpg(doomed.pid, signal.SIGKILL)
        send(kafka.brokers, range(DEALS // 2, DEALS))
        wait_for(lambda status: status["written"] + status["dead"] == DEALS)
        show("bycatch status deals.yaml")
        show("bycatch drain deals.yaml")
        survivor.wait()
        show('psql "$DATABASE_URL" -c "SELECT count(*) AS rows, count(DISTINCT record_id) AS ids FROM deals"')
        show("bycatch dlq groups deals.yaml")
        show('kcat -b "$BROKERS" -t dead-deals -C -c 1 -f "%k %s\\n%h\\n"')


if __name__ == "__main__":
    main()
