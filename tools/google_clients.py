"""Reaches the stand-ins for Google's services through clients that are not ours."""

import itertools
import json
import urllib.request
from collections.abc import Sequence
from typing import Any

import grpc
from google import pubsub_v1
from google.pubsub_v1.services.publisher.transports import PublisherGrpcTransport
from google.pubsub_v1.services.subscriber.transports import SubscriberGrpcTransport

from tools.google_servers import BigQuery

Settings = dict[str, Any]
SERIAL = itertools.count()
ANY_SIZE = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]


class PubSub:
    def __init__(self, address: str) -> None:
        self.address = address
        channel = grpc.insecure_channel(address, ANY_SIZE)
        self.publisher = pubsub_v1.PublisherClient(transport=PublisherGrpcTransport(channel=channel))
        self.subscriber = pubsub_v1.SubscriberClient(transport=SubscriberGrpcTransport(channel=channel))

    def queue(self, name: str = "", **settings: Any) -> Queue:
        return Queue(self, name or f"queue-{next(SERIAL)}", settings)


class Queue:
    """A topic with one subscription."""

    def __init__(self, service: PubSub, name: str, settings: Settings) -> None:
        self.service = service
        self.topic, self.subscription = f"projects/shop/topics/{name}", f"projects/shop/subscriptions/{name}"
        service.publisher.create_topic(name=self.topic)
        subscription = {"name": self.subscription, "topic": self.topic, "ack_deadline_seconds": 10}
        service.subscriber.create_subscription(subscription | settings)

    def source(self, **more: Any) -> Settings:
        usual = {"subscription": self.subscription, "emulator": self.service.address, "ack_deadline": "10s"}
        return {"pubsub": usual | more}

    def batch(self, **more: Any) -> Settings:
        return self.source(stop_when_idle="500ms", **more)

    def sink(self, **more: Any) -> Settings:
        return {"pubsub": {"topic": self.topic, "emulator": self.service.address} | more}

    def send(self, messages: Sequence[bytes | Settings]) -> None:
        """A message is its data, or all its fields."""
        messages = [message if isinstance(message, dict) else {"data": message} for message in messages]
        for first in range(0, len(messages), 1000):
            self.service.publisher.publish(topic=self.topic, messages=messages[first : first + 1000])

    def take(self, acknowledge: bool = True) -> list[Any]:
        """All that can be had now."""
        request = {"subscription": self.subscription, "max_messages": 100_000, "return_immediately": True}
        received = self.service.subscriber.pull(request).received_messages
        ids = {"subscription": self.subscription, "ack_ids": [each.ack_id for each in received]}
        if received and acknowledge:
            self.service.subscriber.acknowledge(ids)
        elif received:
            self.service.subscriber.modify_ack_deadline(ids | {"ack_deadline_seconds": 0})
        return [each.message for each in received]


class Dataset:
    def __init__(self, server: BigQuery, name: str = "") -> None:
        self.server = server
        self.name = name or f"data_{next(SERIAL)}"
        self.call("datasets", {"datasetReference": {"projectId": "shop", "datasetId": self.name}})

    def call(self, path: str, body: Settings | None = None) -> Any:
        url = f"http://{self.server.rest_address}/bigquery/v2/projects/shop/{path}"
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def create(self, table: str, **columns: str) -> None:
        reference = {"projectId": "shop", "datasetId": self.name, "tableId": table}
        fields = [{"name": name, "type": kind} for name, kind in columns.items()]
        self.call(f"datasets/{self.name}/tables", {"tableReference": reference, "schema": {"fields": fields}})

    def sink(self, table: str, **more: Any) -> Settings:
        addresses = {"emulator": self.server.address, "rest_emulator": self.server.rest_address}
        return {"bigquery": {"table": f"shop.{self.name}.{table}"} | addresses | more}

    def query(self, text: str) -> list[tuple[Any, ...]]:
        reply = self.call("queries", {"query": text.replace("DATASET", f"shop.{self.name}"), "useLegacySql": False})
        return [tuple(cell["v"] for cell in row["f"]) for row in reply.get("rows", [])]
