import gzip
import json
import shutil
import signal
import sys
import threading

import pytest

from tests.cloud.buckets import Bucket
from tests.support.project import Project, records, wait_until
from tools.google_servers import GoogleFake

NO_TENS = [{"check": "record.id % 10 != 0"}]


@pytest.fixture(scope="module")
def fake():
    with GoogleFake("storage") as server:
        yield server


@pytest.fixture(autouse=True)  # So it is there until the projects have ended.
def bucket(fake):
    bucket = Bucket(fake.address)
    yield bucket
    bucket.close()


@pytest.fixture
def other(project):
    """The same pipeline on a machine with an empty disk."""
    (project.folder / "other").mkdir()
    other = Project(project.folder / "other")
    other.name = project.name
    yield other
    other.end_all()


def lines(ids, **more):
    return b"\n".join(records(ids, **more)) + b"\n"


def write(bucket, *projects, **keys):
    usual = {"source": bucket.at("in"), "sink": bucket.at("out/deals.jsonl"), "store": bucket.at("state")}
    for project in projects:
        project.write(**(usual | keys))


def write_followed(bucket, project, **keys):
    """Gives a function that adds records to the input."""
    write(bucket, project, source={"file": {"path": "in.jsonl", "follow": True}}, **keys)

    def add(ids):
        with (project.folder / "in.jsonl").open("ab") as file:
            file.write(lines(ids))

    return add


def lose_disk(project):
    shutil.rmtree(project.folder / "state")


def kill_after(bucket, project, words, count=1):
    """Kills a run when such a request has taken effect, before it hears the reply."""
    seen, killed, started = [], threading.Event(), threading.Event()

    def after(request):
        if all(word in request for word in words):
            seen.append(request)
            if len(seen) == count:
                started.wait()
                copy.kill()
                killed.set()

    bucket.after = after
    copy = project.start()
    started.set()
    assert killed.wait(30), copy.log.read_text()


def test_a_folder_is_read_in_all_formats_and_then_only_what_is_new(project, bucket):
    bucket.put("in/a.jsonl", b'\xef\xbb\xbf{"id":1}\r\n\r\n{"id":\n{"id":2}')
    bucket.put("in/b.csv.gz", gzip.compress(b"id;name\n3;x\n"))
    bucket.put("in/deep/c.json", b'[{"id":4},\n {"id":5}]')
    bucket.put("in/d.jsonl", gzip.compress(lines([6])), "&contentEncoding=gzip")
    for name in ("in/.hidden", "input.jsonl", "in/folder/"):
        bucket.put(name, lines([99]))
    project.write(source=bucket.at("in"), steps=[{"fields": {"id": "int"}}], sink=bucket.at("out"))
    assert project.run() == (6, 1)
    assert [(letter["source_topic"], letter["position"]) for letter in project.letters()] == [
        (f"gs://{bucket.name}/in/a.jsonl", 3)
    ]

    bucket.put("in/0.jsonl", lines([7]))
    bucket.requests.clear()
    assert project.run() == (7, 1)
    assert bucket.ids() == [1, 2, 3, 6, 4, 5, 7]
    assert ["0.jsonl" in request for request, _ in bucket.requests if "alt=media" in request] == [True]


@pytest.mark.parametrize(("path", "ids"), [("a.json", [1]), ("*.json", [1]), ("**/*.json", [1, 3]), ("", [1, 2, 3])])
def test_a_url_names_an_object_a_glob_or_a_folder_but_never_the_pipelines_own(project, bucket, path, ids):
    for number, name in enumerate(["a.json", "a.json.bak", "deep/b.json"], 1):
        bucket.put(name, lines([number]))
    write(bucket, project, source=bucket.at(path))
    project.run()
    project.run()
    assert bucket.ids() == ids


def test_a_replaced_object_is_continued_only_if_it_begins_alike(project, bucket):
    write(bucket, project)
    bucket.put("in/a", lines([1, 2]))
    project.run()
    bucket.put("in/a", lines([1, 2, 3]))
    project.run()
    bucket.put("in/a", lines([4, 5, 6, 7]))
    assert "has changed" in project.command("run", code=1).stderr
    project.command("run", "--set", "source.gcs.on_change=new_file")
    assert bucket.ids() == [1, 2, 3, 4, 5, 6, 7]


def test_an_object_that_is_replaced_during_a_read_is_not_mixed(project, bucket):
    bucket.put("in/a", lines(range(10_000), pad="a" * 1000))

    def replace(request):
        if "alt=media" in request and sum("alt=media" in seen for seen, _ in bucket.requests) == 3:
            bucket.put("in/a", lines(range(10_000), pad="b" * 1000))

    bucket.before = replace
    write(bucket, project, steps=[{"set": {"pad": "record.pad.startsWith('a')"}}])
    assert "has changed" in project.command("run", code=1).stderr
    assert {row["pad"] for row in bucket.rows()} == {True}


def test_another_machine_goes_on_in_the_middle_of_an_object(project, other, bucket):
    ids = range(20_000)
    bucket.put("in/a", lines(ids, pad="a" * 1000))
    write(bucket, project, other, steps=NO_TENS)
    # The third piece never comes, so the run stays in the middle.
    release = threading.Event()

    def hold(request):
        if "alt=media" in request and sum("alt=media" in seen for seen, _ in bucket.requests) == 3:
            release.wait(30)

    bucket.before = hold
    copy = project.start()
    wait_until(lambda: project.status().get("written"))
    copy.kill()
    release.set()

    summary = json.loads(other.command("run", "--json").stdout)
    assert 0 < summary["this_run"]["read"] < summary["read"] == len(ids)
    assert bucket.ids() == [n for n in ids if n % 10]
    assert [letter["position"] - 1 for letter in other.letters()] == list(ids[::10])


@pytest.mark.parametrize(
    "words", [("POST", ".part"), ("POST", "log-000000000004"), ("compose",), ("DELETE", ".part")], ids=" ".join
)
def test_a_kill_at_any_step_of_a_commit_loses_and_repeats_nothing(project, bucket, words):
    bucket.put("in/a", lines(range(300)))
    write(bucket, project, steps=NO_TENS, sink=bucket.at("out/deals.jsonl", roll={"size": 1000}))
    kill_after(bucket, project, words)
    good = [n for n in range(300) if n % 10]
    assert bucket.ids() == good[: len(bucket.ids())]

    lose_disk(project)
    assert project.run() == (270, 30)
    assert bucket.ids() == good
    assert bucket.names("out/") == [f"out/deals-00000{n}.jsonl" for n in (1, 2, 3, 4)]


def test_pending_retries_move_with_the_store(project, other, bucket):
    program = """
import json, os, sys
for line in sys.stdin:
    record = json.loads(line)
    busy = record["id"] == 2 and os.path.exists("busy")
    error = {"category": "retryable", "type": "busy", "message": "busy"}
    print(json.dumps({"error": error} if busy else {"record": record}), flush=True)
"""
    (project.folder / "busy").touch()
    bucket.put("in/a", lines([1, 2, 3]))
    steps = [{"exec": {"command": [sys.executable, "-c", program]}}]
    write(bucket, project, other, steps=steps, retry={"base": "200ms", "max": "200ms", "attempts": 1000})
    copy = project.start()
    project.wait_for(written=2, pending=1)
    copy.kill()
    assert other.run() == (3, 0)
    assert bucket.ids() == [1, 3, 2]


def test_lost_replies_and_an_outage_change_nothing(project, bucket):
    bucket.put("in/a", lines(range(20)))
    write(bucket, project, steps=NO_TENS)
    firsts = {".part", "log-000000000004", "compose"}
    refusals = [503] * 3  # More than the client's own retries.

    def lose_reply(request):
        if request.startswith("POST") and (word := next((word for word in firsts if word in request), None)):
            firsts.remove(word)
            return 503
        return None

    bucket.before = lambda request: refusals.pop() if refusals and "alt=media" in request else None
    bucket.after = lose_reply
    assert "trying again" in project.command("run").stderr
    assert not firsts
    assert bucket.ids() == [n for n in range(20) if n % 10]
    assert len(project.letters()) == 2


def test_commands_work_from_any_machine(project, other, bucket):
    bucket.put("in/a", lines(range(30)))
    write(bucket, project, other, steps=NO_TENS)
    assert other.status()["state"] == "new"
    project.run()
    assert other.status().items() >= {"state": "finished", "written": 27, "dead": 3}.items()
    assert other.letters() == project.letters()
    assert "3" in other.command("dlq sql", "SELECT count(*) FROM dead_letter_queue").stdout

    other.command("dlq discard", "--id", "1")
    other.command("dlq edit", "--id", "2", "--record", '{"id": 77}')
    project.command("dlq replay", "--id", "2")
    lose_disk(other)
    assert other.status().items() >= {"written": 28, "dead": 1, "discarded": 1}.items()
    assert bucket.ids()[27:] == [77]

    lose_disk(other)
    other.command("reset", "--yes")
    assert (project.status()["state"], project.letters(), bucket.names("out/")) == ("new", [], [])
    assert len(bucket.names("state/")) == 1
    assert project.run() == (27, 3)


def test_a_run_carries_out_a_replay_that_another_machine_asks_for(project, other, bucket):
    add = write_followed(bucket, project, steps=NO_TENS)
    shutil.copy(project.folder / "p.yaml", other.folder)
    add([10, 11])
    copy = project.start()
    project.wait_for(dead=1)
    other.wait_for(config_hash=project.status()["config_hash"])
    other.command("dlq edit", "--id", "1", "--record", '{"id": 77}')
    other.command("dlq replay", "--all")
    assert other.status().items() >= {"written": 2, "dead": 0}.items()
    copy.drain()
    assert bucket.ids() == [11, 77]


def test_a_second_run_displaces_the_first_even_if_that_slept(project, other, bucket):
    add = write_followed(bucket, project)
    add([1])
    first = project.start()
    project.wait_for(written=1)
    bucket.put("in/a", lines([2]))
    write(bucket, other)
    assert other.status()["is_running"]
    assert "is running" in other.command("reset", "--yes", code=1).stderr
    assert "give this command there" in other.command("drain", code=2).stderr

    first.signal(signal.SIGSTOP)
    assert other.run() == (2, 0)
    add([3])
    first.signal(signal.SIGCONT)
    assert first.process.wait(30) == 1
    assert "taken over" in first.log.read_text()
    assert other.run() == (2, 0)
    assert bucket.ids() == [1, 2]
    assert bucket.names("out/.") == []


def test_a_run_that_slept_through_a_reset_cannot_use_a_freed_number(project, other, bucket):
    add = write_followed(bucket, project)
    add([1])
    first = project.start()
    project.wait_for(written=1)
    first.signal(signal.SIGSTOP)
    bucket.remove(f"state/{project.name}/running")  # As if it had grown old.
    bucket.put("in/a", lines([2]))
    write(bucket, other)
    other.command("reset", "--yes")
    other.run()
    add([3])
    first.signal(signal.SIGCONT)
    assert first.process.wait(30) == 1
    assert "taken over" in first.log.read_text()
    lose_disk(other)
    assert other.run() == (1, 0)
    assert bucket.ids() == [2]


def test_a_record_too_large_for_one_request_is_kept_and_written(project, bucket):
    large, too_large = lines([1], pad="a" * 9_000_000), lines([2], pad="b" * 17_000_000)
    bucket.put("in/a", gzip.compress(large + too_large, 1))
    write(bucket, project)
    assert project.run() == (1, 1)
    assert sum("POST" in request and "resumable" in request for request, _ in bucket.requests) >= 2
    assert bucket.rows() == [json.loads(large)]
    lose_disk(project)
    assert project.letters()[0]["raw_message"].encode() == too_large.strip()


def test_many_commits_make_one_object_and_a_short_log(project, other, bucket):
    add = write_followed(bucket, project, steps=NO_TENS)
    add([0])
    copy = project.start()
    project.wait_for(dead=1)
    write(bucket, other)
    assert other.status()["dead"] == 1

    def entries():
        return [request for request, _ in bucket.requests if request.startswith("POST") and "log-" in request]

    for n in range(1, 70):
        before = len(entries())
        add([n])
        wait_until(lambda before=before: len(entries()) > before)
    copy.drain()
    assert bucket.names("out/") == ["out/deals-000001.jsonl"]
    assert bucket.ids() == [n for n in range(70) if n % 10]
    assert sum("whole" in request for request in entries()) == 2
    assert len(bucket.names("state/")) < 20
    assert other.letters() == project.letters()
    lose_disk(other)
    assert other.letters() == project.letters()


def test_the_archive_appears_while_the_run_is_idle(project, bucket):
    forward = [bucket.at("archive", roll={"every": "200ms"})]
    add = write_followed(bucket, project, steps=NO_TENS, dead_letters={"forward": forward})
    add(range(25))
    copy = project.start()
    wait_until(lambda: len(bucket.rows("archive/")) == 3)
    copy.kill()
    lose_disk(project)
    add([30, 31])
    copy = project.start()
    wait_until(lambda: len(bucket.rows("archive/")) >= 4)
    copy.drain()
    assert [json.loads(row["raw_message"])["id"] for row in bucket.rows("archive/")] == [0, 10, 20, 30]


def test_each_csv_object_has_its_header_and_strangers_are_kept(project, bucket):
    bucket.put("in/a", lines([1, 2]))
    bucket.put("out/deals-000001.csv", b"mine")
    write(bucket, project, sink=bucket.at("out/deals.csv", roll={"size": 1}))
    assert "did not write it" in project.command("run", code=1).stderr
    project.command("run", "--set", "sink.gcs.mode=append")
    assert [bucket.get(name).split() for name in bucket.names("out/")] == [[b"mine"], [b"id", b"1"], [b"id", b"2"]]
    project.command("reset", "--yes")
    assert bucket.names("out/") == ["out/deals-000001.csv"]


def test_numbers_go_on_past_a_million(project, bucket):
    bucket.put("in/a", lines([1, 2]))
    bucket.put("out/deals-999998.csv", b"mine")
    write(bucket, project, sink=bucket.at("out/deals.csv", roll={"size": 1}, mode="append"))
    project.run()
    assert bucket.names("out/") == [f"out/deals-{number}.csv" for number in (1000000, 999998, 999999)]
    project.command("reset", "--yes")
    assert bucket.names("out/") == ["out/deals-999998.csv"]


def test_a_store_with_a_gap_is_refused_until_it_is_reset(project, bucket):
    bucket.put("in/a", lines([1]))
    write(bucket, project)
    project.run()
    bucket.remove(bucket.names("state/")[1])
    lose_disk(project)
    assert "objects are missing" in project.command("run", code=1).stderr
    project.command("reset", "--yes")
    assert project.status()["state"] == "new"


@pytest.mark.parametrize("key", ["source", "sink", "store"])
def test_the_operator_is_told_what_to_do(project, bucket, key):
    bucket.put("in/a", lines([1]))
    missing = bucket.at("")
    missing["gcs"]["url"] = "gs://no-such-bucket/x"
    write(bucket, project, **{key: missing})
    assert "gs://no-such-bucket/ does not exist" in project.command("run", code=1).stderr
    bucket.before = lambda request: 403 if "no-such-bucket" in request else None
    assert "grant it roles/storage.object" in project.command("run", code=1).stderr
    write(bucket, project, **{key: {"gcs": "gs://no-such-bucket/x"}})
    assert "GOOGLE_APPLICATION_CREDENTIALS names no file" in project.command("run", code=1).stderr


def test_parts_that_were_deleted_are_never_lost_in_silence(project, bucket):
    add = write_followed(bucket, project)
    for stop in ["terminate", "kill"]:
        written = project.status().get("written", 0)
        add(range(5))
        copy = project.start()
        project.wait_for(written=written + 5)
        for name in bucket.names("out/."):
            bucket.remove(name)
        getattr(copy.process, stop)()
        copy.process.wait()
    assert "has lost its records" in project.copies[0].log.read_text()
    copy = project.start()
    wait_until(lambda: "deals-000002.jsonl is missing" in copy.log.read_text())
