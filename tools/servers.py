"""Real Kafka and PostgreSQL servers on loopback, for tests, benchmarks and the demo. They end with this process."""

import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

KAFKA_JARS = Path(__file__).resolve().parent.parent / "build/kafka"
POSTGRES = str(Path(__file__).resolve().with_name("postgres.sh"))
PASSWORD = "open-sesame"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Server:
    """Its data lives in a temporary folder, and outlasts `stop` and `start`."""

    crash_signal = signal.SIGKILL

    def __init__(self, parent: Path | None) -> None:
        self._folder = tempfile.TemporaryDirectory(dir=parent)
        self.folder = Path(self._folder.name)
        self.port = free_port()
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        """As in a crash."""
        if self.process:
            self.process.send_signal(self.crash_signal)
            self.process.wait()
            self.process = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._folder.cleanup()

    def _run(self, command: list[str]) -> None:
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise RuntimeError(f"{command[0]} failed:\n{result.stderr}")

    def _launch(self, command: list[str], is_ready: Callable[[], bool]) -> None:
        log = self.folder / "log"
        with log.open("ab") as output:
            tied = ["setpriv", "--pdeathsig", self.crash_signal.name, *command]
            self.process = subprocess.Popen(tied, cwd=self.folder, stdout=output, stderr=output)
        deadline = time.monotonic() + 180
        while not is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.05)


class Kafka(Server):
    """One broker in KRaft mode. `secure_brokers` wants TLS, with `certificate`, and SASL PLAIN as `me`."""

    def __init__(self, parent: Path | None = None, starts_quickly: bool = True) -> None:
        super().__init__(parent)
        self.brokers = f"127.0.0.1:{self.port}"
        self.secure_brokers = f"127.0.0.1:{free_port()}"
        self.certificate = self.folder / "certificate.pem"
        self._java = ["java", "-Xmx1g", "-cp", f"{KAFKA_JARS}/*"]
        if starts_quickly:
            self._java += ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
        self._run(["openssl", *request.split(), "-keyout", "key.pem", "-out", self.certificate.name])
        with (self.folder / "key.pem").open("a") as key:
            key.write(self.certificate.read_text())
        (self.folder / "properties").write_text(self._properties(f"127.0.0.1:{free_port()}"))
        cluster = "--cluster-id AAAAAAAAAAAAAAAAAAAAAQ --standalone --config properties"
        self._run([*self._java, "kafka.tools.StorageTool", "format", *cluster.split()])

    def _properties(self, controller: str) -> str:
        login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_me="{PASSWORD}";'
        return f"""
process.roles=broker,controller
node.id=1
log.dirs=data
listeners=PLAINTEXT://{self.brokers},SASL_SSL://{self.secure_brokers},CONTROLLER://{controller}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
controller.listener.names=CONTROLLER
controller.quorum.bootstrap.servers={controller}
ssl.keystore.type=PEM
ssl.keystore.location=key.pem
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config={login}
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=3000
log.initial.task.delay.ms=500
log.retention.check.interval.ms=500
"""

    def start(self) -> None:
        self._launch([*self._java, "kafka.Kafka", "properties"], self._answers)

    def _answers(self) -> bool:
        # Its port opens long before it serves. This is an ApiVersions request.
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=1) as connection:
                connection.sendall(bytes.fromhex("0000000a 0012 0000 00000001 ffff"))
                return bool(connection.recv(1))
        except OSError:
            return False


class Postgres(Server):
    crash_signal = signal.SIGQUIT

    def __init__(self, parent: Path | None = None) -> None:
        super().__init__(parent)
        self.url = f"postgresql://postgres:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        self.programs = Path(subprocess.check_output([POSTGRES, "programs"], text=True).strip())
        self._run([POSTGRES, "init", PASSWORD])

    def start(self) -> None:
        ping = [str(self.programs / "pg_isready"), "--quiet", "--dbname", self.url]
        self._launch([POSTGRES, "serve", str(self.port)], lambda: subprocess.call(ping) == 0)
