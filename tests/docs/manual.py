"""The manual's fenced blocks. As a program, it writes those in C++ to the source file that is its argument."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")])


def blocks(language):
    """By `PAGE:N`, where N counts that page's blocks in this language."""
    found = {}
    for page in PAGES:
        texts = [text for kind, text in re.findall(r"```(\w*)\n(.*?)```", page.read_text(), re.S) if kind == language]
        found |= {f"{page.relative_to(ROOT)}:{number}": text for number, text in enumerate(texts, 1)}
    return found


def block(page, language, words):
    [text] = [text for name, text in blocks(language).items() if name.startswith(f"{page}:") and words in text]
    return text


def cpp_program():
    """`PROGRAM NAME [URL]` runs the block of that name, with URL in place of the manual's server."""
    includes, branches = set(), []
    for name, text in blocks("cpp").items():
        includes |= set(re.findall("#include.*", text))
        body = re.sub("#include.*", "", text).replace(" override;", " override { return {}; }")
        body = body.replace('"https://api.example.com', 'std::string(argv[2]) + "')
        assert "://" not in body, f"{name} names a server that the tests do not stand in for"
        results = re.findall(r"auto \[(.*)\] =", body) + re.findall(r"RunResult (\w+) =", body)
        shown = "".join(f"show({result});\n" for result in results)
        branches.append(f'if (argv[1] == std::string("{name}")) {{\n{body}{shown}return 0;\n}}')
    head = [*sorted(includes), '#include "docs/given.hpp"', "int main(int, char** argv) {"]
    return "\n".join([*head, *branches, "return 2;\n}\n"])


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(cpp_program())
