"""Drives the command, and looks at topics through a client that is not ours."""

import itertools
import json
import os
import signal
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psycopg2
import yaml
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

BUILD = Path(os.environ.get("BYCATCH_BUILD", Path(__file__).parents[2] / "build"))
COMMAND = BUILD / "examples/troublemaker"
SERIAL = itertools.count()
NO_THRESHOLDS = {"warn": "off", "alert": "off", "pause": "off"}


def wait_until(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := holds()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return result


def records(ids, **more):
    return [json.dumps({"id": n} | more).encode() for n in ids]


def sql(server, statement):
    with closing(psycopg2.connect(server.url)) as connection, connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def api(status_of):
    """Gives the URL of a server that answers each posted record with `status_of(record)`."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.send_response_only(status_of(json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_header("Content-Length", "0")
            self.end_headers()

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

        def handle_error(self, *_):
            """Its clients get killed."""

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Topics:
    def __init__(self, brokers):
        self.brokers = brokers
        self.config = {"bootstrap.servers": brokers, "log_level": 0}
        self.admin = AdminClient(self.config)

    def create(self, partitions=1, settings=None, name=None):
        name = name or f"topic-{next(SERIAL)}"
        self.admin.create_topics([NewTopic(name, partitions, 1, config=settings or {})])[name].result()
        wait_until(lambda: len(self.admin.list_topics(name, 10).topics[name].partitions) == partitions)
        return name

    def producer(self, **config):
        return Producer(self.config | {"enable.idempotence": True, "message.max.bytes": 10**7} | config)

    def send(self, topic, messages, partitions=1):
        """A message is its value, or the arguments of `produce`. They are dealt out to the partitions in turn."""
        producer = self.producer(**{"queue.buffering.max.messages": 10**7, "delivery.report.only.error": True})
        producer.list_topics(topic, 10)
        for index, message in enumerate(messages):
            arguments = message if isinstance(message, dict) else {"value": message}
            producer.produce(topic, partition=index % partitions, **arguments)
        assert producer.flush(60) == 0

    def consumer(self, group="reader"):
        config = {"group.id": group, "enable.partition.eof": True, "enable.auto.commit": False}
        return closing(Consumer(self.config | config | {"fetch.wait.max.ms": 10, "queued.min.messages": 10**7}))

    def read(self, topic):
        """The committed messages."""
        with self.consumer() as consumer:
            unread = set(consumer.list_topics(topic, 10).topics[topic].partitions)
            consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unread])
            messages = []
            while unread:
                message = consumer.poll(30)
                if message.error():
                    assert message.error().code() == KafkaError._PARTITION_EOF
                    unread.discard(message.partition())
                else:
                    messages.append(message)
            return messages

    def ids(self, topic):
        return [json.loads(message.value())["id"] for message in self.read(topic)]

    def group_offset(self, group, topic):
        with self.consumer(group) as consumer:
            return consumer.committed([TopicPartition(topic, 0)], 10)[0].offset


class Copy:
    """A `bycatch run`. Signals reach its supervisor and its worker alike."""

    def __init__(self, folder):
        self.log = folder / f"copy-{next(SERIAL)}.log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [COMMAND, "run", "p.yaml"], cwd=folder, stdout=log, stderr=log, start_new_session=True
            )

    def signal(self, number):
        os.killpg(self.process.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()

    def drain(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log.read_text()


class Project:
    """A folder with `p.yaml`."""

    def __init__(self, folder, topics):
        self.folder = folder
        self.topics = topics
        self.name = f"pipeline-{next(SERIAL)}"
        self.copies = []

    def source(self, topic, **more):
        config = {"session.timeout.ms": 3000, "heartbeat.interval.ms": 200}
        return self.sink(topic, **({"config": config} | more))

    def sink(self, topic, **more):
        return {"kafka": {"brokers": self.topics.brokers, "topic": topic} | more}

    def write(self, **keys):
        usual = {"name": self.name, "state_dir": "state", "thresholds": NO_THRESHOLDS, "retry": {"base": "50ms"}}
        (self.folder / "p.yaml").write_text(yaml.safe_dump(usual | keys, sort_keys=False))

    def command(self, words, *options, code=0):
        arguments = [COMMAND, *words.split(), "p.yaml", *options]
        result = subprocess.run(arguments, cwd=self.folder, capture_output=True, text=True, timeout=120, check=False)
        assert result.returncode == code, result.stderr
        return result

    def run(self, code=0):
        """Gives the counts of written and dead."""
        ledger = json.loads(self.command("run", "--json", code=code).stdout)
        return ledger["written"], ledger["dead"]

    def start(self):
        self.copies.append(Copy(self.folder))
        return self.copies[-1]

    def status(self):
        arguments = [COMMAND, "status", "p.yaml", "--json"]
        return json.loads(subprocess.run(arguments, cwd=self.folder, capture_output=True, check=False).stdout or "{}")

    def wait_for(self, seconds=60, **wanted):
        wait_until(lambda: wanted.items() <= self.status().items(), seconds)

    def letters(self):
        return [json.loads(line) for line in self.command("dlq export").stdout.splitlines()]

    def end_all(self):
        print(self.status())
        for copy in self.copies:
            if copy.process.poll() is None:
                copy.kill()
            print(f"{copy.log.name}:\n{copy.log.read_text()[-3000:]}")
