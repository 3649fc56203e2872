"""What the kill test and the soak share: a pipeline, its records, a faulty API, and the books by record id."""

import json
import subprocess
import threading
from collections import Counter
from collections.abc import Iterable
from enum import Enum
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

PIPELINE = """\
name: rig
source: {{file: {{path: "{source}"}}}}
thresholds: {{warn: off, alert: off, pause: off}}
retry: {{attempts: 8, base: 10ms, max: 100ms}}
limits: {{memory: {memory}, record_size: 16KiB}}
dead_letters: {{retention: {retention}}}
steps:
  - fields: {{id: {{type: int, required: true}}, amount: {{type: float, min: 0}}}}
  - filter: record.amount != 0
  - split: record.parts
sinks:
  - {{name: api, when: "record.to == 'api'", http: {{url: "{url}", timeout: 5s}}}}
  - {{name: rolled, when: "record.to == 'rolled'", file: {{path: rolled/out.jsonl, roll: {{size: 64KiB}}}}}}
  - {{name: plain, file: {{path: out.jsonl}}}}
"""


class Broken(Exception):
    """A promise was not kept."""


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


class Fate(Enum):
    WRITTEN = 0
    FILTERED = 1
    INVALID = 2
    CUT = 3


def fate_of(record: int) -> Fate:
    return {3: Fate.FILTERED, 17: Fate.INVALID, 31: Fate.CUT}.get(record % 50, Fate.WRITTEN)


def parts_of(record: int) -> list[int]:
    """The ids of the children that a record is split into."""
    return [2 * record, 2 * record + 1] if record % 7 == 0 else [2 * record]


def sink_of(part: int) -> str:
    return "api" if part % 101 == 0 else "rolled" if part % 3 == 0 else "plain"


def line_of(record: int) -> str:
    fate = fate_of(record)
    amount = {Fate.FILTERED: 0, Fate.INVALID: -1}.get(fate, 1)
    parts = ",".join(f'{{"part":{part},"to":"{sink_of(part)}"}}' for part in parts_of(record))
    return f'{{"id":{record},"amount":{amount},"parts":[{parts}]' + ("\n" if fate is Fate.CUT else "}\n")


class Api(ThreadingHTTPServer):
    """Refuses some parts once, loses the reply to some, and refuses all while `outage` is a status."""

    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), ApiHandler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"
        self.outage: int | None = None
        self.tried: set[int] = set()
        self.taken: set[tuple[int, str]] = set()  # Each part with its idempotency key.
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Its clients get killed."""


class ApiHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Api

    def do_POST(self) -> None:
        part = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["part"]
        is_first = part not in self.server.tried
        self.server.tried.add(part)
        status = self.server.outage or (503 if is_first and part % 5 == 1 else 200)
        if status == 200:
            self.server.taken.add((part, self.headers["Idempotency-Key"]))
        if is_first and part % 5 == 2:
            self.close_connection = True
            return
        self.send_response_only(status)
        self.send_header("Content-Length", "0")
        self.end_headers()


class Rig:
    """A pipeline in a folder, and what has come out of it."""

    def __init__(self, command: Path, folder: Path, api: Api, **settings: str) -> None:
        self.command, self.folder, self.api = command.resolve(), folder, api
        self.parts: Counter[int] = Counter()
        self.dead: Counter[int] = Counter()
        api.tried.clear()
        api.taken.clear()
        (folder / "p.yaml").write_text(PIPELINE.format(url=api.url, **settings))

    def start(self, stdin: int) -> subprocess.Popen[bytes]:
        """In a process group of its own."""
        with (self.folder / "log").open("ab") as log:
            arguments = [str(self.command), "run", "p.yaml"]
            return subprocess.Popen(arguments, cwd=self.folder, stdin=stdin, stdout=log, stderr=log, process_group=0)

    def ask(self, command: str, *options: str) -> list[Any]:
        """Runs a command that must succeed, and gives the objects that it prints."""
        arguments = [str(self.command), *command.split(), "p.yaml", "--json", *options]
        done = subprocess.run(arguments, cwd=self.folder, capture_output=True, text=True, timeout=120)
        require(done.returncode == 0, f"`{command}` exited with {done.returncode}: {done.stdout}{done.stderr}")
        return [json.loads(line) for line in done.stdout.splitlines()]

    def log_tail(self) -> str:
        return (self.folder / "log").read_text()[-2000:]

    def book_file(self, path: Path, sink: str) -> None:
        with path.open() as lines:
            for line in lines:
                part = json.loads(line)["part"]
                require(sink_of(part) == sink, f"part {part} is in {path}")
                self.parts[part] += 1

    def take_rolled_files(self) -> None:
        """As a consumer would."""
        for path in sorted(self.folder.glob("rolled/out-*.jsonl")):
            self.book_file(path, "rolled")
            path.unlink()

    def book_letters(self, letters: Iterable[Any]) -> None:
        for letter in letters:
            record = letter["position"] - 1
            require(letter["raw_message"] + "\n" == line_of(record), f"the letter of record {record} has other bytes")
            self.dead[record] += 1

    def check_books(self, records: int, mended: frozenset[int] = frozenset()) -> None:
        """After the last run: each record must have exactly the outcome that is its due."""
        self.take_rolled_files()
        self.book_file(self.folder / "out.jsonl", "plain")
        self.book_letters(self.ask("dlq export"))
        # One that came with two keys counts twice.
        self.parts.update(part for part, _ in self.api.taken)
        written = filtered = 0
        for record in range(records):
            fate = Fate.WRITTEN if record in mended else fate_of(record)
            found = [self.parts[part] for part in parts_of(record)]
            is_right = set(found) == {int(fate is Fate.WRITTEN)}
            is_right &= self.dead[record] == int(fate in (Fate.INVALID, Fate.CUT))
            require(is_right, f"record {record} is {fate.name}, with outputs {found} and {self.dead[record]} letters")
            written += sum(found)
            filtered += fate is Fate.FILTERED
        [status] = self.ask("status")
        counted = [status[name] for name in ("read", "written", "filtered", "pending")]
        require(counted == [records, written, filtered, 0] and self.parts.total() == written, f"the ledger is {status}")


def workers_of(run: subprocess.Popen[bytes]) -> list[int]:
    return [int(pid) for pid in Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()]
