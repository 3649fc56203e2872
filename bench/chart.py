"""Draws docs/performance.svg from the first table of docs/performance.md, so that the figures stand once."""

import re
from html import escape
from math import log10
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
LEFT, DECADE, ROW = 420, 130, 22


def x_of(ratio: float) -> float:
    return LEFT + DECADE * log10(ratio / 0.4)


def chart(page: str) -> str:
    rows = re.findall(r"^\| ([^|]+) \| ([^|]+) \| ([\d.]+) \|", page.split("\n## ")[1], re.MULTILINE)
    bottom = 40 + ROW * len(rows)
    parts = [f'<rect width="840" height="{bottom + 30}" fill="white"/>']
    parts.append('<text x="10" y="20" font-weight="bold">How many times as fast as the peer (log scale)</text>')
    for tick in (0.5, 1, 2, 10, 100):
        x, colour = x_of(tick), "#333" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x:.0f} 32V{bottom}" stroke="{colour}"/>')
        parts.append(f'<text x="{x:.0f}" y="{bottom + 18}" text-anchor="middle">{tick:g}</text>')
    for index, (job, peer, ratio) in enumerate(rows):
        y, (start, end) = 40 + ROW * index, sorted([x_of(1), x_of(float(ratio))])
        colour = "#1f6fb2" if float(ratio) >= 1 else "#c8551b"
        label = escape(f"{job}: {peer}".replace("`", ""))
        parts.append(f'<text x="{LEFT - 10}" y="{y + 12}" text-anchor="end">{label}</text>')
        parts.append(f'<rect x="{start:.0f}" y="{y}" width="{end - start:.0f}" height="15" fill="{colour}"/>')
        parts.append(f'<text x="{end + 5:.0f}" y="{y + 12}">{ratio}</text>')
    frame = f'viewBox="0 0 840 {bottom + 30}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "performance.svg").write_text(chart((DOCS / "performance.md").read_text()))
