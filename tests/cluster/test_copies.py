"""Several copies in one consumer group, with one PostgreSQL store."""

import json
import os
import random
import signal
import threading
import time
from pathlib import Path

import pytest
import yaml
from harness import sql

from tests.support.project import records, wait_until

FULL = os.environ.get("BYCATCH_CHAOS") == "full"
STEPS = [
    {"name": "clean", "fields": {"id": "int", "amount": {"type": "int", "min": 0}}},
    {"name": "flaky", "check": "record.id % 97 != 0 || meta.attempt > 2", "errors": {"check_failed": "retryable"}},
]


@pytest.fixture
def shared(postgres):
    return {"store": {"postgres": {"url": postgres.url}}}


def wait_for_copies(project, count):
    def have_settled():
        copies = project.status().get("copies", [])
        return len(copies) == count and all(copy["partitions"] for copy in copies)

    wait_until(have_settled)


class Chaos:
    def __init__(self, project, servers, seed):
        self.project = project
        self.servers = servers
        self.chance = random.Random(seed)
        self.live = [project.start() for _ in range(3)]

    def victim(self):
        return self.live.pop(self.chance.randrange(len(self.live)))

    def kill(self):
        self.victim().kill()
        self.add()

    def add(self):
        self.live.append(self.project.start())

    def swap(self):
        self.add()
        time.sleep(1)
        self.live.pop(0).drain()

    def freeze(self):
        """For longer than its session, so that it wakes up to find its partitions gone."""
        copy = self.victim()
        copy.signal(signal.SIGSTOP)
        time.sleep(self.chance.choice([4.5, 14]) if FULL else 4.5)
        copy.signal(signal.SIGCONT)
        self.live.append(copy)

    def restart_broker(self):
        self.servers[0].stop()
        self.servers[0].start()

    def restart_database(self):
        self.servers[1].stop()
        self.servers[1].start()

    def plan(self, rounds):
        deeds = [self.kill, self.kill, self.freeze, self.swap, self.restart_broker, self.restart_database] * rounds
        deeds += [self.add]
        return self.chance.sample(deeds, len(deeds))


@pytest.mark.parametrize("kind", ["kafka", "postgres"])
def test_chaos(project, topics, kafka, postgres, shared, kind):
    total, rounds = (1_000_000, 4) if FULL else (60_000, 1)
    source, letters = topics.create(6), topics.create()
    if kind == "kafka":
        topic = topics.create(6)
        sink = project.sink(topic)
    else:
        sql(postgres, "DROP TABLE IF EXISTS chaos; CREATE TABLE chaos (id bigint, amount int CHECK (amount < 2))")
        sink = {"postgres": {"url": postgres.url, "table": "chaos"}}
    forward = {"forward": [project.sink(letters)]}
    project.write(source=project.source(source), steps=STEPS, sink=sink, dead_letters=forward, **shared)
    chaos = Chaos(project, (kafka, postgres), int(os.environ.get("BYCATCH_SEED", "1")))
    wait_for_copies(project, 3)

    def feed(ids):
        """In a trickle, so that commits are under way whenever something happens. One record in a hundred is bad."""
        producer = topics.producer()
        for n in ids:
            amount = 1 if n % 100 else (2 if kind == "postgres" and n % 200 else -1)
            producer.produce(source, b'{"id":%d,"amount":%d}' % (n, amount), partition=n // 7 % 6)
            if n % (len(ids) // 200) == 0:
                time.sleep(0.01)
        producer.flush(120)

    deeds = chaos.plan(rounds)
    for index, deed in enumerate(deeds):
        ids = range(total * index // len(deeds), total * (index + 1) // len(deeds))
        feeder = threading.Thread(target=feed, args=[ids])
        before = project.status().get("read", 0)
        feeder.start()
        wait_until(lambda before=before: project.status().get("read", 0) > before, 120)
        time.sleep(chaos.chance.random())
        print(time.strftime("%X"), deed.__name__)
        deed()
        feeder.join()

    project.wait_for(180, read=total, pending=0)
    wait_until(lambda: len(topics.read(letters)) >= total // 100, 120)
    for copy in chaos.live:
        copy.drain()
    written = topics.ids(topic) if kind == "kafka" else [row[0] for row in sql(postgres, "SELECT id FROM chaos")]
    dead = sorted(json.loads(letter["raw_message"])["id"] for letter in project.letters())
    assert dead == sorted(topics.ids(letters)) == list(range(0, total, 100))
    assert sorted(written + dead) == list(range(total))
    project.wait_for(written=len(written), dead=len(dead))


def test_retries_of_a_copy_that_never_returns_are_finished_by_another(project, topics, shared):
    source, sink = topics.create(2), topics.create()
    project.write(source=project.source(source), steps=STEPS, sink=project.sink(sink), retry={"base": "2s"}, **shared)
    first, second = project.start(), project.start()
    wait_for_copies(project, 2)
    topics.send(source, records(range(200)), partitions=2)
    project.wait_for(read=200, pending=3)
    first.kill()
    project.wait_for(written=200)
    second.drain()
    assert sorted(topics.ids(sink)) == list(range(200))


def test_commands_reach_every_copy_and_a_replay_is_done_once(project, topics, shared):
    source, sink = topics.create(4), topics.create()
    ends = {"source": project.source(source), "sink": project.sink(sink)} | shared
    project.write(steps=[{"check": "record.id % 2 == 0"}], **ends)
    copies = [project.start(), project.start()]
    wait_for_copies(project, 2)
    topics.send(source, records(range(3000)), partitions=3)
    project.wait_for(written=1500, dead=1500)

    project.command("pause")
    topics.send(source, records(range(3000, 3400)), partitions=4)
    project.wait_for(state="paused", read=3000, backlog=400)
    project.write(steps=STEPS, **ends)
    project.command("update")
    project.command("resume")
    project.command("dlq replay", "--all")
    project.wait_for(written=3400, dead=0)
    project.command("drain")
    assert [copy.process.wait(30) for copy in copies] == [0, 0]
    assert sorted(topics.ids(sink)) == list(range(3400))


def test_a_batch_job_ends_only_when_a_killed_copys_share_is_done(project, topics, shared):
    source, sink = topics.create(2), topics.create()
    topics.send(source, records([0, 97]), partitions=2)
    reading = project.source(source, stop_at_end=True, config={"session.timeout.ms": 9000})
    project.write(source=reading, steps=STEPS, sink=project.sink(sink), retry={"base": "3s", "max": "3s"}, **shared)
    first, second = project.start(), project.start()
    wait_for_copies(project, 2)
    first.kill()
    assert second.process.wait(60) == 0
    assert sorted(topics.ids(sink)) == [0, 97]


def test_a_copy_that_joins_paused_ones_is_paused(project, topics, shared):
    source = topics.create(2)
    project.write(source=project.source(source), sink=project.sink(topics.create()), **shared)
    project.start()
    wait_for_copies(project, 1)
    project.command("pause")
    topics.send(source, records(range(10)), partitions=2)
    project.start()
    wait_for_copies(project, 2)
    wait_until(lambda: [(copy["state"], copy["lag"]) for copy in project.status()["copies"]] == [("paused", 5)] * 2)
    project.command("resume")
    project.wait_for(written=10)


def test_copies_that_upsert_the_same_keys_soon_stop_deadlocking(project, topics, postgres, shared):
    sql(postgres, "CREATE TABLE newest (k int PRIMARY KEY, v int)")
    source = topics.create(3)
    sink = {"postgres": {"url": postgres.url, "table": "newest", "upsert": {"key": "k", "version": "v"}}}
    project.write(source=project.source(source), sink=sink, **shared)
    copies = [project.start() for _ in range(3)]
    wait_for_copies(project, 3)
    topics.send(source, [b'{"k":%d,"v":%d}' % (n % 50, n) for n in range(60_000)], partitions=3)
    project.wait_for(written=60_000)
    assert sql(postgres, "SELECT min(v), count(*) FROM newest") == [(59_950, 50)]
    assert sum(copy.log.read_text().count("deadlock") for copy in copies) <= 8


def test_copies_do_not_share_a_file_sink(project, topics, shared):
    project.write(source=project.source(topics.create(2)), sink={"file": "out.jsonl"}, **shared)
    assert "cannot write a file" in project.command("run", code=2).stderr


def test_a_table_of_letters_keeps_its_place_when_the_password_changes(project, topics, postgres, shared):
    sql(postgres, "CREATE TABLE letters (id int, partition int); CREATE ROLE other LOGIN SUPERUSER PASSWORD 'new'")
    source = topics.create(2)
    for url in [postgres.url, f"postgresql://other:new@127.0.0.1:{postgres.port}/postgres"]:
        topics.send(source, [b"{}", b"bad"], partitions=2)
        forward = {"forward": [{"postgres": {"url": url, "table": "letters"}}]}
        ends = {"source": project.source(source, stop_at_end=True), "sink": project.sink(topics.create())}
        project.write(dead_letters=forward, **ends, **shared)
        project.run()
    assert sql(postgres, "SELECT * FROM letters ORDER BY id") == [(1, 1), (2, 1)]
    query = 'SELECT DISTINCT "partition" FROM dead_letter_queue'
    assert json.loads(project.command("dlq sql", query, "--json").stdout) == {"partition": 1}


def test_the_kubernetes_examples_pipeline_is_valid(project, monkeypatch):
    config, _ = yaml.safe_load_all((Path(__file__).parents[2] / "examples/deployment/kubernetes.yaml").read_text())
    (project.folder / "p.yaml").write_text(config["data"]["deals.yaml"])
    monkeypatch.setenv("DATABASE_URL", "postgresql://127.0.0.1:1/none")
    assert not project.command("check").stderr
