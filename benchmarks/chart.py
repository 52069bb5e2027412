"""Every row of the tables as a bar chart, on a logarithmic scale that starts at "as fast"."""

from __future__ import annotations

import math
from html import escape

from tables import Table

WIDTH, LEFT, MARGIN, LINE, BAR = 760, 270, 44, 20, 12
COLOURS, INK, RULE = ("#3b6ea8", "#d08a2e"), "#222222", "#888888"


def draw(tables: list[Table]) -> str:
    logs = [
        math.log(ratio)
        for table in tables
        for result in table.results
        for rival in table.rivals
        if (ratio := result.speed_against(rival.peers))
    ]
    low, high = min(0, *logs), max(0, *logs)
    scale = (WIDTH - LEFT - MARGIN) / (high - low)
    even = LEFT - low * scale
    parts, y = [], 0
    for table in tables:
        y += LINE + 4
        title = f"{table.title.capitalize()}: times as fast, on a logarithmic scale"
        parts.append(f'<text x="12" y="{y}" font-weight="bold">{title}</text>')
        for rival, colour in zip(table.rivals, COLOURS, strict=False):
            y += LINE
            parts.append(f'<rect x="12" y="{y - 10}" width="10" height="10" fill="{colour}"/>')
            parts.append(f'<text x="28" y="{y}">{escape(table.summary(rival))}</text>')
        y = top = y + 12
        for result in table.results:
            middle = y + BAR * len(table.rivals) // 2 + 4
            label = escape(result.title)
            parts.append(f'<text x="{LEFT - 8}" y="{middle}" text-anchor="end">{label}</text>')
            for rival, colour in zip(table.rivals, COLOURS, strict=False):
                if ratio := result.speed_against(rival.peers):
                    parts += _bar(even, even + scale * math.log(ratio), y, colour, ratio)
                y += BAR
            y += 6
        parts.append(f'<path d="M{even:.0f} {top - 3}V{y - 3}" stroke="{RULE}"/>')
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 8}" '
        f'font-family="sans-serif" font-size="13" fill="{INK}">'
    )
    background = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([opening, background, *parts, "</svg>\n"])


def _bar(start: float, end: float, y: int, colour: str, ratio: float) -> list[str]:
    left, right = sorted((start, end))
    return [
        f'<rect x="{left:.0f}" y="{y}" width="{right - left:.0f}" height="{BAR - 1}" '
        f'fill="{colour}"/>',
        f'<text x="{right + 5:.0f}" y="{y + BAR - 2}" font-size="11">{ratio:.2f}</text>',
    ]
