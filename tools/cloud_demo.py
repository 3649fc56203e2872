"""Runs examples/google-cloud against stand-ins for Pub/Sub and BigQuery: cloud_demo.py FOLDER"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tools.google_clients import Dataset, PubSub
from tools.google_servers import BigQuery, GoogleFake

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


def show(dataset: Dataset, query: str) -> None:
    print("\n>", query.replace("DATASET", dataset.name))
    for row in dataset.query(query):
        print(*row, sep="\t")


def main(folder: Path) -> None:
    shutil.copy(EXAMPLES / "google-cloud/deals.yaml", folder)
    with GoogleFake("pubsub") as pubsub, BigQuery() as bigquery:
        PubSub(pubsub.address).queue("deals").send((EXAMPLES / "deals/deals.jsonl").read_bytes().splitlines())
        sales = Dataset(bigquery, "sales")
        sales.create("deals", record_id="STRING", amount="FLOAT64", stage="STRING", _id="STRING")
        settings = {
            "source.pubsub.emulator": pubsub.address,
            "source.pubsub.stop_when_idle": "1s",
            "sink": json.dumps(sales.sink("deals")),
            "dead_letters.forward.0": json.dumps(sales.sink("dead_letters")),
            "metrics": "{}",  # Nobody has written a stand-in for Cloud Monitoring.
        }
        options = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
        # With this name for its credentials, the run can reach no real service.
        variables = {"PROJECT": "shop", "STATE_DIR": "state", "GOOGLE_APPLICATION_CREDENTIALS": os.devnull}
        print("$ bycatch run deals.yaml", flush=True)
        subprocess.run(["bycatch", "run", "deals.yaml", *options], cwd=folder, env=os.environ | variables, check=True)
        show(sales, "SELECT record_id, amount, stage FROM `DATASET.deals`")
        show(sales, "SELECT error_type, error_message, raw_message FROM `DATASET.dead_letters`")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
