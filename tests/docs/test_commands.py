"""The manual's shell commands. A block is run here, or else `NOT_RUN` says why not."""

import json
import os
import re
import subprocess
from contextlib import contextmanager

import pytest
import yaml

from tests.docs.manual import ROOT, block, blocks
from tests.support.project import BUILD, Project

# Each block is known by its page, its language and some of its words.
RUN = {
    "fix": ("README.md", "sh", "dlq replay"),
    "query": ("docs/command.md", "sh", "sqlite3"),
    "policies": ("docs/monitoring.md", "sh", "alerts export"),
    "groups": ("docs/triage.md", "console", "dlq groups"),
    "replay": ("docs/triage.md", "console", "dlq replay"),
    "select": ("docs/triage.md", "sh", "dlq list"),
    "edit": ("docs/triage.md", "sh", "dlq edit"),
}
NOT_RUN = {
    ("README.md", "sh", "./dev demo"): "builds the project",
    ("docs/development.md", "sh", "cmake"): "builds the project",
    ("docs/development.md", "sh", "pytest"): "runs other tests",
    ("docs/python.md", "sh", "pip install"): "installs a package",
    ("docs/kafka.md", "sh", "dlq import"): "needs a broker",
    ("docs/beam.md", "sh", "DataflowRunner"): "needs Google Cloud",
    ("docs/google-cloud.md", "sh", "dlq import"): "needs Google Cloud",
    ("examples/google-cloud/README.md", "sh", "gcloud"): "needs Google Cloud",
    ("examples/google-cloud/README.md", "sh", "terraform apply"): "needs Google Cloud",
}


class Deals(Project):
    """The triage page's pipeline, after `amount` was renamed. The manual knows its file as `deals.yaml`."""

    def __init__(self, folder):
        super().__init__(folder)
        (folder / "deals.yaml").symlink_to("p.yaml")
        self.pipeline = yaml.safe_load((ROOT / "examples/deals/deals.yaml").read_text())
        self.amount = {"type": "float", "required": True}
        self.pipeline["steps"] = [{"name": "clean", "fields": {"amount": self.amount}}]
        self.save()

    def save(self):
        (self.folder / "p.yaml").write_text(yaml.safe_dump(self.pipeline, sort_keys=False))

    def feed(self, count, more=""):
        lines = [f'{{"id":{number},"total":{5 if number < count else 5000}}}\n' for number in range(1, count + 1)]
        (self.folder / "deals.jsonl").write_text("".join(lines) + more)

    def mend(self):
        self.amount["aliases"] = ["total"]
        self.save()

    def would_fix(self):
        return json.loads(self.command("dlq replay", "--all", "--dry-run", "--json").stdout)["would_fix"]

    @contextmanager
    def running(self, dead):
        self.feed(dead)
        self.pipeline["source"]["file"]["follow"] = True
        self.save()
        copy = self.start()
        self.wait_for(dead=dead)
        yield
        copy.drain()

    def shell(self, script, given=""):
        environment = os.environ | {"PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
        command = ["bash", "-e", "-c", script]
        return subprocess.check_output(command, cwd=self.folder, env=environment, input=given, text=True, timeout=60)

    def act_out(self, transcript):
        """A command must print what stands under it, if anything does."""
        for part in re.split(r"^\$ ", transcript, flags=re.M)[1:]:
            command, shown = part.split("\n", 1)
            printed = self.shell(command)
            assert not shown or without_times(printed) == without_times(shown)


def without_times(text):
    # The trend has a bar for each span of 5 minutes, and the run may cross from one into the next.
    return re.sub(r"\d{4}-\d\d-\d\dT[\d:]+Z|[·▁-█]{12}", "", text).strip()


@pytest.fixture
def deals(tmp_path):
    project = Deals(tmp_path)
    yield project
    project.end_all()


def test_each_block_is_accounted_for():
    known = [block(*key) for key in [*RUN.values(), *NOT_RUN]]
    assert sorted(known) == sorted([*blocks("sh").values(), *blocks("console").values()])


def test_the_readmes_fix(deals):
    with deals.running(dead=3):
        deals.mend()
        deals.shell(block(*RUN["fix"]))
        deals.wait_for(written=3, dead=0)


def test_the_night_of_the_triage_page(deals):
    with deals.running(dead=8776):
        deals.command("pause")
        deals.act_out(block(*RUN["groups"]))
        deals.mend()
        deals.act_out(block(*RUN["replay"]))
        deals.wait_for(state="running", written=8776, dead=0)


def test_selecting_and_editing(deals):
    deals.feed(20, more='{"id":21\n')
    deals.run(code=4)
    assert deals.shell(block(*RUN["query"])).split() == ["invalid_json|1", "missing_field|20"]
    assert re.findall(r'"id":(\d+)', deals.shell(block(*RUN["select"]))) == ["20"]
    *edits, undo = block(*RUN["edit"]).splitlines()
    deals.shell("\n".join(edits), given='{"id": 17}')
    assert deals.would_fix() == 20
    deals.shell(undo)
    assert deals.would_fix() == 0


def test_exporting_policies(deals):
    (deals.folder / "alerts").mkdir()
    deals.shell(block(*RUN["policies"]))
    assert 'resource "google_monitoring_alert_policy"' in (deals.folder / "alerts/main.tf").read_text()
