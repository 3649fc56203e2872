"""Kafka to Kafka, exactly once: throughput and latency, beside Kafka Streams and a bare copy loop."""

import itertools
import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from bench.contest import BYCATCH, ROOT, timed
from bench.jobs import MAIN
from bench.report import report
from tools.servers import KAFKA_JARS, Kafka

PARTITIONS = 6
LOOPS = str(ROOT / "build/bench/kafka_loops")
PIPELINE = """
name: {to}
state_dir: state-{to}
source: {{kafka: {{brokers: "{brokers}", topic: {source}, stop_at_end: {stops}}}}}
sink: {{kafka: {{brokers: "{brokers}", topic: {to}}}}}
dead_letters: {{forward: [{{kafka: {{brokers: "{brokers}", topic: {dead}}}}}]}}
steps:{steps}
"""


class Course:
    """A broker, and the commands that take one of its topics to new ones."""

    def __init__(self, brokers: str, folder: Path) -> None:
        self.brokers = brokers
        self.folder = folder
        self.config = {"bootstrap.servers": brokers, "log_level": 0}
        self.admin = AdminClient(self.config)
        self.serial = itertools.count()

    def topic(self) -> str:
        name = f"topic-{next(self.serial)}"
        self.admin.create_topics([NewTopic(name, PARTITIONS, 1)])[name].result()
        return name

    def fill(self, path: Path) -> tuple[str, int]:
        topic, lines = self.topic(), path.read_bytes().splitlines()
        producer = Producer(self.config | {"queue.buffering.max.messages": 10**7, "enable.idempotence": True})
        for index, line in enumerate(lines):
            producer.produce(topic, line, partition=index % PARTITIONS)
        producer.flush()
        return topic, len(lines)

    def values(self, topic: str) -> Iterator[bytes]:
        options = {"group.id": "check", "enable.partition.eof": True, "queued.min.messages": 10**7}
        consumer = Consumer(self.config | options)
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in range(PARTITIONS)])
        ends = 0
        while ends < PARTITIONS:
            for message in consumer.consume(10_000, 0.1):
                ends += bool(message.error())
                if not message.error():
                    yield message.value()
        consumer.close()

    def digest(self, to: str, dead: str) -> tuple[int, int]:
        deals = map(json.loads, self.values(to))
        return sum(hash((d["record_id"], d["amount"], d["stage"])) for d in deals), sum(map(hash, self.values(dead)))

    def command(self, contestant: str, source: str, to: str, dead: str, records: int | None) -> list[str]:
        """With no count of records, it runs until it is stopped."""
        if contestant == "copy loop":
            return [LOOPS, "copy", self.brokers, source, to, str(records)]
        if contestant == "Kafka Streams":
            # For throughput it commits as seldom as we do; for latency, as often as it does by default.
            job = [str(ROOT / "bench/peers/StreamsJob.java"), self.brokers, source, to, dead, str(records or -1)]
            return ["java", "-XX:+UseParallelGC", "-cp", f"{KAFKA_JARS}/*", *job, "1000" if records else "100"]
        text = PIPELINE.format(brokers=self.brokers, source=source, to=to, dead=dead, stops=bool(records), steps=MAIN)
        (self.folder / "deals.yaml").write_text(text)
        return [str(BYCATCH), "run", "deals.yaml"]


def throughput(course: Course, deals: Path) -> None:
    source, records = course.fill(deals)
    times: dict[str, list[float]] = {"bycatch": [], "Kafka Streams": [], "copy loop": []}
    digests, peak_mib = set(), 0.0
    for round_number, contestant in itertools.product(range(10), times):
        # Short runs vary by a quarter beside a broker, so they get more rounds.
        if contestant == "Kafka Streams" and round_number > 3:
            continue
        to, dead = course.topic(), course.topic()
        command = course.command(contestant, source, to, dead, records)
        if contestant == "Kafka Streams":
            seconds = float(subprocess.run(command, cwd=course.folder, capture_output=True, check=True).stdout)
        else:
            timing = timed(command, course.folder)
            seconds, peak_mib = timing.seconds, max(peak_mib, timing.peak_mib * (contestant == "bycatch"))
        # The first round warms the broker up.
        if round_number > 0:
            times[contestant].append(seconds)
        elif contestant != "copy loop":
            digests.add(course.digest(to, dead))
        for deleted in course.admin.delete_topics([to, dead]).values():
            deleted.result()
    if len(digests) != 1:
        sys.exit("Bycatch and Kafka Streams wrote different records")
    ours, streams, bare = map(statistics.median, times.values())
    print(f"Kafka to Kafka, {records:,} records: bycatch {ours:.2f} s, {peak_mib:.0f} MiB")
    report(f"Kafka Streams {streams:.2f} s, without its start; we are faster by", streams / ours, at_least=2)
    report(f"a bare copy loop {bare:.2f} s; our share of its speed:", bare / ours, at_least=0.7)


def latency(course: Course, rate: int = 10_000, warm_up: int = 20, seconds: int = 20) -> None:
    for contestant in ["bycatch", "Kafka Streams"]:
        source, to = course.topic(), course.topic()
        command = course.command(contestant, source, to, course.topic(), None)
        with subprocess.Popen(command, cwd=course.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
            meter = [LOOPS, "latency", course.brokers, source, to, str(rate), str(warm_up + seconds)]
            delays = subprocess.run(meter, capture_output=True, check=False).stdout.split()[rate * warm_up :]
            job.terminate()
        if len(delays) != rate * seconds:
            sys.exit(f"{contestant} did not deliver every record")
        cuts = statistics.quantiles(map(float, delays), n=100)
        print(f"    at {rate:,} records a second, {contestant}: median {cuts[49]:.0f} ms, 99th {cuts[98]:.0f} ms")


def kafka(deals: Path, disk: Path) -> None:
    folder = disk / "run"
    folder.mkdir()
    with Kafka(disk, starts_quickly=False) as broker:
        course = Course(broker.brokers, folder)
        throughput(course, deals)
        latency(course)
    shutil.rmtree(folder)
