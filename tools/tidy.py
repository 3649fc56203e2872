"""Runs clang-tidy on every unit, except those that passed before with the same sources.

With --cloud, it takes the units that need Google's libraries.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.clang import library_of

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PASSED = BUILD / "tidy-passed"


def is_own(path: str) -> bool:
    return Path(path).is_relative_to(ROOT) and not Path(path).is_relative_to(BUILD)


def inputs_by_source(build: Path) -> dict[str, list[str]]:
    """The project's files that went into each object, as the last build recorded them. The source is the first."""
    listing = subprocess.run(["ninja", "-C", build, "-t", "deps"], check=True, capture_output=True, text=True).stdout
    blocks = [
        [os.path.normpath(build / line.strip()) for line in block.splitlines()[1:]] for block in listing.split("\n\n")
    ]
    return {paths[0]: [path for path in paths if is_own(path)] for paths in blocks if paths}


@functools.cache
def clang_flags(build: Path) -> list[str]:
    """Clang is given GCC's command, and must be told what that compiler knows by itself."""
    # Debian's Abseil and RapidCheck use what the standard has deprecated.
    lenient = ["-Wno-unknown-warning-option", "-Wno-#warnings", "-Wno-deprecated-declarations"]
    if build.name != "cloud":
        return [*lenient, *library_of("c++")]
    sysroot = next(BUILD.glob("conda/*/sysroot"))
    environment = [f"--target={sysroot.parent.name}", f"--sysroot={sysroot}", f"-isystem{BUILD}/conda/include"]
    return [*lenient, *library_of(f"{BUILD}/conda/bin/g++"), *environment]


def tidy(source: str, build: Path, inputs: list[str]) -> bool:
    digest = hashlib.sha256(b"".join(Path(path).read_bytes() for path in [str(ROOT / ".clang-tidy"), source, *inputs]))
    stamp = PASSED / digest.hexdigest()
    if stamp.exists():
        return True
    command = ["clang-tidy-22", f"--config-file={ROOT}/.clang-tidy", "--quiet", "-p", str(build), source]
    command += [f"--extra-arg={flag}" for flag in clang_flags(build)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    PASSED.mkdir(exist_ok=True)
    jobs = {}
    is_cloud = sys.argv[1:] == ["--cloud"]
    # Only the wheel's build has the Python module.
    for build in [BUILD / "cloud"] if is_cloud else [BUILD / "wheel-build", BUILD]:
        inputs = inputs_by_source(build)
        for source in [entry["file"] for entry in json.loads((build / "compile_commands.json").read_text())]:
            if "/connectors/gcp" in source if is_cloud else is_own(source) or "/units/" in source:
                jobs[source] = (source, build, inputs.get(source, []))
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        results = list(pool.map(lambda job: tidy(*job), jobs.values()))
    print(f"clang-tidy: {results.count(False)} of {len(results)} units have findings")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
