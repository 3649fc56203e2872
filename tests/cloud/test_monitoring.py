import json
import re
from concurrent.futures import ThreadPoolExecutor

import grpc
import hcl2
import pytest
from google.api.metric_pb2 import MetricDescriptor
from google.cloud.monitoring_v3 import CreateMetricDescriptorRequest, CreateTimeSeriesRequest

from tests.support.project import records, wait_until

PREFIX = "custom.googleapis.com/bycatch/"


class Monitoring:
    """Takes Google's own messages, and notes each breach of the rules that the service documents."""

    def __init__(self):
        self.calls = []
        self.breaches = []
        self.refusal = None
        self._last = {}
        handlers = {
            "CreateTimeSeries": grpc.unary_unary_rpc_method_handler(
                self._write, CreateTimeSeriesRequest.pb().FromString
            ),
            "CreateMetricDescriptor": grpc.unary_unary_rpc_method_handler(
                self._declare, CreateMetricDescriptorRequest.pb().FromString
            ),
        }
        service = grpc.method_handlers_generic_handler("google.monitoring.v3.MetricService", handlers)
        self.server = grpc.server(ThreadPoolExecutor(1), [service])
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.server.start()

    def _declare(self, request, context):
        if self.refusal:
            context.abort(self.refusal, "no")
        return request.metric_descriptor.SerializeToString()

    def _write(self, request, context):
        if self.refusal:
            context.abort(self.refusal, "no")
        self.calls.append(request)
        for series in request.time_series:
            key = (series.metric.type, *sorted(series.metric.labels.items()), *sorted(series.resource.labels.items()))
            interval = series.points[0].interval
            start, end = interval.start_time.ToMicroseconds(), interval.end_time.ToMicroseconds()
            last_start, last_end = self._last.get(key, (start, 0))
            is_cumulative = series.metric_kind == MetricDescriptor.CUMULATIVE
            rules = {
                "200 series a call": len(request.time_series) <= 200,
                "one point": len(series.points) == 1,
                "5 s apart": end - last_end >= 5_000_000,
                "start": 0 < start < end if is_cumulative else start in (0, end),
                "reset": start == last_start or start >= last_end + 1000,
                "resource": set(series.resource.labels) == {"project_id", "location", "namespace", "job", "task_id"},
            }
            self.breaches += [(key, rule) for rule, holds in rules.items() if not holds]
            self._last[key] = (start, end)
        return b""

    def series(self, name):
        return [series for call in self.calls for series in call.time_series if series.metric.type == PREFIX + name]

    def values(self, name):
        return [series.points[0].value.double_value for series in self.series(name)]


@pytest.fixture
def monitoring():
    monitoring = Monitoring()
    yield monitoring
    monitoring.server.stop(0).wait()
    assert monitoring.breaches == []


def write(project, monitoring, every="1m", follow=False, **keys):
    usual = {
        "source": {"file": {"path": "in.jsonl", "follow": follow}},
        "steps": [{"check": "record.id % 10 != 0"}],
        "sink": {"file": "out.jsonl"},
        "metrics": {"cloud_monitoring": {"project": "my-project", "every": every, "emulator": monitoring.address}},
    }
    project.write(**(usual | keys))


def add(project, ids):
    with (project.folder / "in.jsonl").open("ab") as file:
        file.write(b"\n".join(records(ids)) + b"\n")


def blocks(module, kind):
    """By name, without the quotes that the parser keeps."""
    found = {}
    for resource in module["resource"]:
        for name, body in resource.get(f'"{kind}"', {}).items():
            found[json.loads(name)] = body
    return found


def test_a_short_run_sends_its_own_counts_once_at_its_end(project, monitoring):
    write(project, monitoring)
    add(project, range(100))
    project.run()
    add(project, range(100, 120))
    project.run()
    assert [call.name for call in monitoring.calls] == ["projects/my-project"] * 2
    assert monitoring.values("records_read_total") == [100, 20]
    assert monitoring.values("dead_letters_total") == [10, 2]
    assert monitoring.values("open_dead_letters") == [10, 12]


def test_a_long_run_with_many_steps_keeps_to_the_quotas(project, monitoring):
    write(project, monitoring, every="5s", follow=True, steps=[{"filter": "true"}] * 40)
    add(project, range(3))
    copy = project.start()
    wait_until(lambda: monitoring.calls)
    add(project, range(4))
    project.wait_for(written=7)
    copy.drain()
    assert monitoring.values("records_written_total") == [3, 7]
    assert len(monitoring.calls) == 4
    latencies = monitoring.series("latency_seconds")[0].points[0].value.distribution_value
    assert latencies.count == sum(latencies.bucket_counts) == 3
    assert len(latencies.bucket_counts) == len(latencies.bucket_options.explicit_buckets.bounds) + 1


def test_an_outage_holds_up_no_record_but_a_refusal_stops_the_run(project, monitoring):
    write(project, monitoring)
    add(project, [1])
    monitoring.refusal = grpc.StatusCode.PERMISSION_DENIED
    assert "grant it roles/monitoring.metricWriter" in project.command("run", code=1).stderr
    monitoring.refusal = grpc.StatusCode.UNAVAILABLE
    assert "metrics were not sent" in project.command("run").stderr
    assert project.status()["written"] == 1
    write(project, monitoring, metrics={"cloud_monitoring": "my-project"})
    assert "GOOGLE_APPLICATION_CREDENTIALS names no file" in project.command("run", code=1).stderr


def test_a_run_that_cannot_start_says_so(project, monitoring):
    write(project, monitoring)
    project.command("run", code=2)
    assert monitoring.values("failed") == [1]


def test_policies_watch_what_is_really_sent(project, monitoring):
    write(project, monitoring, thresholds={"warn": "2%"})
    add(project, range(20))
    project.run()
    module = hcl2.loads(project.command("alerts export", "--format", "terraform").stdout)
    policies = blocks(module, "google_monitoring_alert_policy")
    assert len(policies) == 9
    for policy in policies.values():
        assert policy["alert_strategy"][0]["auto_close"] == '"1800s"'
        for condition in policy["conditions"]:
            threshold = condition["condition_threshold"][0]
            wanted = dict(re.findall(r'([\w.]+) = "([^"]*)"', json.loads(threshold["filter"])))
            series = monitoring.series(wanted["metric.type"].removeprefix(PREFIX))[0]
            assert wanted == {
                "metric.type": series.metric.type,
                "resource.type": series.resource.type,
                "metric.labels.pipeline": series.metric.labels["pipeline"],
            }
            aligner = "ALIGN_DELTA" if series.metric_kind == MetricDescriptor.CUMULATIVE else "ALIGN_MAX"
            assert json.loads(threshold["aggregations"][0]["per_series_aligner"]) == aligner


def test_channels_keep_their_secrets_and_their_names_stay_text(project, monitoring):
    odd = 'a "b" %{if x}\\\n'
    channels = [
        {"name": odd, "slack": "https://hooks.example/hush"},
        {"name": "on_call", "severity": "critical", "pagerduty": "${NOT_SET}"},
        {"name": "hook", "webhook": {"url": "https://example.com/hush", "headers": {"Key": "hush"}}},
    ]
    write(project, monitoring, alerts={"channels": channels, "rules": {"backlog": "off"}})
    text = project.command("alerts export", "--format", "terraform").stdout
    assert "hush" not in text
    assert "%{" not in text
    module = hcl2.loads(text)
    slack, pagerduty, _ = blocks(module, "google_monitoring_notification_channel").values()
    assert json.loads(slack["display_name"]) == f"{project.name}: {odd}"
    assert pagerduty["sensitive_labels"][0]["service_key"] == "${var.on_call_service_key}"
    variables = {json.loads(name): body for variable in module["variable"] for name, body in variable.items()}
    assert variables["on_call_service_key"]["sensitive"] is variables["hook_url"]["sensitive"] is True
    told = {
        name: len(body["notification_channels"])
        for name, body in blocks(module, "google_monitoring_alert_policy").items()
    }
    assert told == {"dead_letters": 2, "system_errors": 2, "outage": 2, "poison_group": 2, "failure": 3}
