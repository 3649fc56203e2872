"""Looks at topics through a client that is not ours."""

import json
from contextlib import closing

import psycopg
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from tests.support.project import BUILD, SERIAL, Project, wait_until


def sql(server, statement):
    with psycopg.connect(server.url) as connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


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


class KafkaProject(Project):
    program = BUILD / "examples/troublemaker"

    def __init__(self, folder, topics):
        super().__init__(folder)
        self.topics = topics

    def source(self, topic, **more):
        config = {"session.timeout.ms": 3000, "heartbeat.interval.ms": 200}
        return self.sink(topic, **({"config": config} | more))

    def sink(self, topic, **more):
        return {"kafka": {"brokers": self.topics.brokers, "topic": topic} | more}
