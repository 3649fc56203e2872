"""Fails if a folder of src/ includes a header of one that src/CMakeLists.txt does not list for it."""

import re
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"


def main() -> int:
    declarations = re.findall(r"bycatch_folder\((\S+)([^)]*)\)", (SOURCE / "CMakeLists.txt").read_text())
    folders = {"bycatch_" + folder.replace("/", "_"): folder for folder, _ in declarations}
    problems = []
    below: set[str] = set()
    for folder, links in declarations:
        used = {folders[link] for link in links.split() if link in folders}
        problems += [f"src/{folder} links {other}, which is not below it" for other in used - below]
        below.add(folder)
        allowed = tuple(f"{name}/" for name in {folder, *used})
        for path in sorted((SOURCE / folder).rglob("*.[ch]pp")):
            for header in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
                if not header.startswith(allowed):
                    problems.append(f"{path.relative_to(SOURCE.parent)} includes {header}, from a folder not listed")
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
