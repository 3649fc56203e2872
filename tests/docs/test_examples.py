"""The manual's YAML and C++ examples, and its links. Its Python examples are run in tests/python."""

import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest
import yaml

from bench.chart import chart
from tests.support.project import BUILD, Project

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")]
FILES = {"source": {"file": "deals.jsonl"}, "sink": {"file": "out.jsonl"}}
CALL = {"url": "https://api.example.com"}


def blocks(language):
    found = [(page, text) for page in PAGES for text in re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S)]
    return [pytest.param(text, id=f"{page.name}:{text.split()[0]}") for page, text in found]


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


@pytest.mark.parametrize("text", blocks("yaml"))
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


def test_cpp_compiles(tmp_path):
    texts = [param.values[0] for param in blocks("cpp")]
    includes = {line for text in texts for line in text.splitlines() if line.startswith("#include")}
    bodies = [re.sub("#include.*", "", text).replace(" override;", " override { return {}; }") for text in texts]
    given = """
        struct Order { bool paid; };
        using Deal = bycatch::Json;
        Order parse_order(const std::string&);
        std::vector<Order> items_of(const Order&);
        double call_pricing(const Order&);
        bycatch::Json add_price(const bycatch::Json&);
        std::vector<std::string> lines;
        const auto chain = bycatch::from(lines);
        bycatch::RunOptions options;
    """
    functions = [f"void example_{number}() {{\n{body}}}" for number, body in enumerate(bodies)]
    (tmp_path / "all.cpp").write_text("\n".join([*sorted(includes), given, *functions]))
    command = [os.environ.get("CXX", "c++"), "-std=c++23", "-fsyntax-only", f"-I{ROOT}/include", tmp_path / "all.cpp"]
    assert len(functions) >= 4
    subprocess.run(command, check=True)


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
