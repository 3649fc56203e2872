"""The manual's YAML, C++, rules and `exec` program, and its links."""

import json
import re
import shutil
import subprocess
import textwrap

import pytest
import yaml

from bench.chart import chart
from tests.docs.manual import PAGES, ROOT, block, blocks
from tests.support.project import BUILD, Project, api

FILES = {"source": {"file": "deals.jsonl"}, "sink": {"file": "out.jsonl"}}
CALL = {"url": "https://api.example.com"}


def pipelines_with(text):
    """Puts a fragment where it belongs."""
    if text.startswith("auth:"):
        return [FILES | {"steps": [{"http": CALL | yaml.safe_load(line)}]} for line in text.splitlines()]
    part = yaml.safe_load(textwrap.dedent(text))
    if isinstance(part, list):
        part = {"steps": part}
    elif "body" in part:
        part = {"sink": {"http": CALL | part}}
    elif "kafka" in part:
        part = {"sink": part}
    return [FILES | part]


@pytest.mark.parametrize("text", [pytest.param(text, id=name) for name, text in blocks("yaml").items()])
def test_yaml(text, tmp_path, monkeypatch):
    for name in re.findall(r"\$\{(\w+)", text):
        monkeypatch.setenv(name, "postgresql://db/d" if re.match("DATABASE|STORE", name) else "https://example.com/x")
    # A Google Cloud client stops at this before it looks for any other credentials.
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "no-credentials.json"))
    project = Project(tmp_path)
    if text.startswith("cases:"):
        shutil.copytree(ROOT / "examples/orders", tmp_path, dirs_exist_ok=True)
        (tmp_path / "orders.yaml").rename(tmp_path / "p.yaml")
        (tmp_path / "p.test.yaml").write_text(text)
        assert "2" in project.command("test").stdout
        return
    shutil.copy(ROOT / "examples/deals/deals.jsonl", tmp_path)
    for pipeline in pipelines_with(text):
        written = yaml.safe_dump({"name": "example"} | pipeline, sort_keys=False)
        (tmp_path / "p.yaml").write_text(written)
        needs_cloud = re.search("pubsub|bigquery|gcs|cloud_monitoring", written)
        if needs_cloud and BUILD.name != "cloud":
            assert "./dev build --cloud" in project.command("check", code=2).stderr
        elif needs_cloud or re.search(r"://|brokers|exec|listen|\*|\$\{", written):
            # It names a server or a file that is not here. Its kind is run by the connector's own tests.
            project.command("check")
        else:
            result = subprocess.run([project.program, "run", "p.yaml"], cwd=tmp_path, capture_output=True, check=False)
            assert result.returncode in (0, 4), result.stderr
            assert project.status()["read"] == 8


def run_cpp(name, folder, *arguments):
    command = [BUILD / "tests/manual_examples", name, *arguments]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, timeout=60, check=True).stdout


def test_each_cpp_example_has_a_test():
    assert set(blocks("cpp")) == {"README.md:1", "docs/library.md:1", "docs/library.md:2", "docs/calls.md:1"}


def test_cpp_in_memory(tmp_path):
    assert run_cpp("README.md:1", tmp_path) == "price 2\nfailed in parse: oops\n"
    assert run_cpp("docs/library.md:1", tmp_path) == "price 1\nprice 1\nfailed in parse: oops\n"


def test_cpp_durable(tmp_path):
    (tmp_path / "orders.jsonl").write_text('{"items":2}\n{}\n')
    assert run_cpp("docs/library.md:2", tmp_path) == "written 1, dead 1\n" * 2
    assert (tmp_path / "priced.jsonl").read_text() == '{"items":2,"price":2}\n'


def test_cpp_http_sink(tmp_path):
    sent = []
    with api(lambda body: sent.append(body) or 200) as url:
        assert run_cpp("docs/calls.md:1", tmp_path, url) == "written 2, dead 0\n"
    assert sent == [[{"id": 1}, {"id": 2}]]


def test_the_exec_program(tmp_path):
    (tmp_path / "score.py").write_text(block("docs/calls.md", "python", "sys.stdin"))
    (tmp_path / "deals.jsonl").write_text('{"name":"Acme"}\n')
    project = Project(tmp_path)
    project.write(**FILES, **yaml.safe_load(block("docs/calls.md", "yaml", "score.py")))
    assert project.run() == (1, 0)
    assert json.loads((tmp_path / "out.jsonl").read_text()) == {"name": "Acme", "score": 4}


def test_the_rules():
    record = json.dumps({"amount": 1, "stage": "Won", "items": [{"sku": "a", "price": 1}, {"sku": "b", "price": 0}]})
    results = [
        json.loads(subprocess.check_output([Project.program, "eval", rule, "--record", record]))
        for rule in block("docs/rules.md", "", "record.amount").splitlines()
    ]
    assert results == [True, "NOBODY", ["a"]]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_page_of_commands_is_up_to_date():
    printed = subprocess.run([Project.program, "reference", "commands"], capture_output=True, text=True, check=True)
    assert printed.stdout == (ROOT / "docs/commands.md").read_text()


def test_the_chart_shows_the_figures_of_its_page():
    assert chart((ROOT / "docs/performance.md").read_text()) == (ROOT / "docs/performance.svg").read_text()
