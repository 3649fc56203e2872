import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import bycatch
import pytest
from running import gather


def compose_plainly(elements, build):
    return build(bycatch.Composer.of(elements)).collect()


def compose_on_beam(elements, build):
    import apache_beam as beam
    from bycatch.beam import Composer

    def outputs_of(pipeline):
        composer = build(Composer.of(pipeline | beam.Create(elements)))
        return composer.outputs, composer.failures

    return bycatch.Result(*gather(outputs_of))


@pytest.fixture(params=[compose_plainly, compose_on_beam], ids=["plain", "beam"])
def compose(request):
    return request.param


@pytest.fixture
def deals(tmp_path):
    (tmp_path / "accounts.csv").write_text("id,region\na,north\nb,south\n")
    (tmp_path / "deals.yaml").write_text("""
name: deals
source: {file: in.jsonl}
sink: {file: out.jsonl}
steps:
  - name: clean
    fields: {id: {type: string, required: true}, amount: {type: int, min: 0}}
  - lookup: {file: accounts.csv, key: id, match: record.id}
dead_letters: {redact: [email]}
""")
    return tmp_path / "deals.yaml"


@pytest.fixture(scope="session")
def prism():
    if not os.environ.get("BYCATCH_PRISM"):
        pytest.skip("BYCATCH_PRISM does not name Beam's Prism runner")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    command = [os.environ["BYCATCH_PRISM"], f"--job_port={address[1]}", "--serve_http=false", "--log_level=error"]
    with subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *command]) as server:
        while server.poll() is None and not answers(address):
            time.sleep(0.05)
        yield f"localhost:{address[1]}"
        server.kill()


def answers(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


@pytest.fixture(params=["direct", "prism"])
def runner(request, monkeypatch):
    """Beam's options for it."""
    # Workers are started as `python`, and must find the tests' own classes.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    if request.param == "prism":
        workers = ["--environment_type=LOOPBACK", "--experiments=use_loopback_process_worker=true"]
        return ["--runner=PortableRunner", f"--job_endpoint={request.getfixturevalue('prism')}", *workers]
    return [] if request.param == "direct" else ["--direct_num_workers=2", "--direct_running_mode=multi_processing"]
