"""Apart from the other tests of the source, since it spends most of its time waiting for redeliveries."""

import json

from tests.support.project import BUILD, records, wait_until


def test_a_message_that_crashes_its_step_is_set_aside(project, pubsub):
    queue = pubsub.queue()
    queue.send([*records(range(5)), *records([-1], do="segfault"), *records(range(5, 10))])
    project.program = BUILD / "examples/troublemaker"
    project.write(source=queue.source(ack_deadline="10s"), steps=[{"trouble": {}}], sink={"file": "out.jsonl"})
    copy = project.start()
    project.wait_for(seconds=120, dead=1)
    # Its neighbours may be written again after each crash.
    out = project.folder / "out.jsonl"
    wait_until(lambda: set(out.read_bytes().splitlines()) == set(records(range(10))))
    copy.drain()
    assert [(letter["reason"], json.loads(letter["raw_message"])["id"]) for letter in project.letters()] == [
        ("crashed", -1)
    ]
