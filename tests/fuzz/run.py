"""Builds the fuzzer with libFuzzer, AddressSanitizer and UBSan, and runs its targets one after another."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.clang import library_of

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "build/fuzz"
COMPILER = ["clang++-22", *library_of("c++"), "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
FLAGS = ["-std=c++23", "-O1", "-gline-tables-only", "-ffunction-sections", "-fdata-sections", "-w"]
INCLUDES = ["-Iinclude", "-Isrc", "-Itests", "-I/usr/include/postgresql"]
LIBRARIES = ["fmt", "simdjson", "re2", "absl_time", "absl_time_zone", "xxhash", "isal", "zstd", "yaml-cpp"]
# The parsers and what they call. The linker drops the functions that no target reaches, and with them their needs.
SOURCES = [
    "tests/fuzz/fuzzer.cpp",
    "tests/fuzz/*targets.cpp",
    "src/cel/*.cpp",
    "src/config/document.cpp",
    "src/connectors/file/encoder.cpp",
    "src/connectors/file/file_sink.cpp",
    "src/connectors/file/input_file.cpp",
    "src/connectors/file/read_back.cpp",
    "src/connectors/gcp/storage/output_state.cpp",
    "src/connectors/http/text_template.cpp",
    "src/connectors/http/url.cpp",
    "src/connectors/kafka/position.cpp",
    "src/connectors/postgres/errors.cpp",
    "src/connectors/postgres/values.cpp",
    "src/core/*.cpp",
    "src/crash/marks.cpp",
    "src/engine/store.cpp",
    "src/formats/*.cpp",
    "src/io/file_system.cpp",
    "src/io/scratch.cpp",
    "src/json/*.cpp",
    "src/options/policies.cpp",
    "src/options/setting.cpp",
    "src/pq/*.cpp",
    "src/runner/causes.cpp",
    "src/runner/identity.cpp",
    "src/steps/exec/answer.cpp",
    "src/steps/fields/coerce_*.cpp",
    "src/steps/rule.cpp",
    "src/store/bucket/journal.cpp",
    "src/store/bucket/log.cpp",
    "src/store/letter.cpp",
    "src/store/postgres/text.cpp",
    "src/store/sql/encoding.cpp",
    "src/triage/foreign_rows.cpp",
    "src/triage/pointer.cpp",
    "src/triage/record_codec.cpp",
    "src/triage/redactor.cpp",
    "src/triage/row_fields.cpp",
]


def compile_source(source: Path) -> Path:
    name = source.relative_to(ROOT)
    output = WORK / "objects" / name.with_suffix(".o")
    output.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["ccache", *COMPILER, *FLAGS, *INCLUDES, "-c", name, "-o", output], cwd=ROOT, check=True)
    return output


def build() -> Path:
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        objects = list(pool.map(compile_source, [path for pattern in SOURCES for path in sorted(ROOT.glob(pattern))]))
    fuzzer = WORK / "fuzzer"
    libraries = [f"-l{name}" for name in LIBRARIES]
    subprocess.run([*COMPILER, "-Wl,--gc-sections", *objects, *libraries, "-o", fuzzer], check=True)
    return fuzzer


def survives(fuzzer: Path, corpus: Path, seconds: int) -> bool:
    log = WORK / f"{corpus.name}.log"
    limits = [f"-max_total_time={seconds}", "-max_len=512", "-timeout=10", "-print_final_stats=1"]
    with log.open("w") as output:
        done = subprocess.run(
            [fuzzer, *limits, f"-artifact_prefix={WORK}/{corpus.name}-", corpus],
            env=os.environ | {"FUZZ_TARGET": corpus.name, "ASAN_OPTIONS": "quarantine_size_mb=16"},
            stderr=output,
        )
    runs = re.search(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))
    verdict = "no fault" if done.returncode == 0 else f"FAULT, see {log}"
    print(f"{corpus.name}: {runs[1] if runs else 0} inputs, {verdict}", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", nargs="?", type=int, default=10, help="for each target")
    parser.add_argument("targets", nargs="*", help="by default, all")
    options = parser.parse_args()

    fuzzer, corpora = build(), WORK / "corpora"
    subprocess.run([fuzzer], env=os.environ | {"FUZZ_CORPORA": str(corpora)}, check=True)
    chosen = [corpora / name for name in options.targets] or sorted(corpora.iterdir())
    results = [survives(fuzzer, corpus, options.seconds) for corpus in chosen]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
