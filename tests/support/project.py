"""Drives the command, for the tests that are written in Python."""

import itertools
import json
import os
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

BUILD = Path(os.environ.get("BYCATCH_BUILD", Path(__file__).parents[2] / "build"))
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


class Copy:
    """A `bycatch run`. Signals reach its supervisor and its worker alike."""

    def __init__(self, program, folder):
        self.log = folder / f"copy-{next(SERIAL)}.log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [program, "run", "p.yaml"], cwd=folder, stdout=log, stderr=log, start_new_session=True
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

    program = BUILD / "bin/bycatch"

    def __init__(self, folder):
        self.folder = folder
        self.name = f"pipeline-{next(SERIAL)}"
        self.copies = []

    def write(self, **keys):
        usual = {"name": self.name, "state_dir": "state", "thresholds": NO_THRESHOLDS, "retry": {"base": "50ms"}}
        (self.folder / "p.yaml").write_text(yaml.safe_dump(usual | keys, sort_keys=False))

    def command(self, words, *options, code=0):
        arguments = [self.program, *words.split(), "p.yaml", *options]
        result = subprocess.run(arguments, cwd=self.folder, capture_output=True, text=True, timeout=120, check=False)
        assert result.returncode == code, result.stderr
        return result

    def run(self, code=0):
        """Gives the counts of written and dead."""
        ledger = json.loads(self.command("run", "--json", code=code).stdout)
        return ledger["written"], ledger["dead"]

    def start(self):
        self.copies.append(Copy(self.program, self.folder))
        return self.copies[-1]

    def status(self):
        arguments = [self.program, "status", "p.yaml", "--json"]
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
