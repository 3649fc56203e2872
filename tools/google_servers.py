"""Stand-ins that others wrote for Google's services, on loopback. `./dev test --cloud` installs them."""

import socket
import sys
from importlib import resources
from pathlib import Path

from tools.servers import Server, free_port

FAKES = Path(__file__).resolve().parent.parent / "build/google_fakes"


def is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class GoogleFake(Server):
    """`pubsub` is Google's pstest, `pubsub-batches` the same with a quicker stream, and `storage` is fake-gcs-server.

    They forget everything when they stop.
    """

    def __init__(self, service: str) -> None:
        super().__init__(None)
        self.service = service
        self.address = f"127.0.0.1:{self.port}"

    def start(self) -> None:
        self._launch([str(FAKES), self.service, str(self.port)], lambda: is_open(self.port))


class BigQuery(Server):
    """bqemulator. The Storage Write API is at `address`, and the REST API at `rest_address`."""

    def __init__(self) -> None:
        super().__init__(None)
        self.rest_port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.rest_address = f"127.0.0.1:{self.rest_port}"
        # It would download DuckDB's extensions, so it gets the one that it needs, in a home of its own.
        self._in_home = ["env", f"HOME={self.folder}", "BQEMU_ENABLE_FORMAT_EXTENSIONS=false"]
        extension = next(Path(str(resources.files("duckdb_extension_spatial"))).rglob("*.duckdb_extension"))
        self._run(
            [*self._in_home, sys.executable, "-c", f"import duckdb; duckdb.install_extension({str(extension)!r})"]
        )

    def start(self) -> None:
        program = str(Path(sys.executable).with_name("bqemulator"))
        ports = ["--rest-port", str(self.rest_port), "--grpc-port", str(self.port)]
        self._launch([*self._in_home, program, "start", *ports], lambda: is_open(self.port) and is_open(self.rest_port))
