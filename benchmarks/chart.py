"""The operations' ratios as a bar chart."""

from __future__ import annotations

from html import escape

from operations import Result

WIDTH, LEFT, TOP, ROW = 760, 270, 56, 24
BAR, INK, RULE = "#3b6ea8", "#222222", "#888888"


def draw(results: list[Result]) -> str:
    scale = (WIDTH - LEFT - 56) / max(max(result.ratio, result.goal) for result in results)
    bottom = TOP + ROW * len(results)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}" '
        f'font-family="sans-serif" font-size="13" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="12" y="22" font-weight="bold">Times as fast as the best peer</text>',
        '<text x="12" y="41">The black tick on each row is its goal.</text>',
    ]
    for row, result in enumerate(results):
        y = TOP + ROW * row
        length = scale * result.ratio
        goal = LEFT + scale * result.goal
        end = LEFT + scale * max(result.ratio, result.goal)
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 15}" text-anchor="end">{escape(result.title)}</text>',
            f'<rect x="{LEFT}" y="{y + 3}" width="{length:.0f}" height="16" fill="{BAR}"/>',
            f'<rect x="{goal - 1:.0f}" y="{y + 1}" width="2" height="20" fill="black"/>',
            f'<text x="{end + 6:.0f}" y="{y + 15}">{result.ratio:.2f}</text>',
        ]
    even = f"{LEFT + scale:.0f}"
    parts += [
        f'<path d="M{even} {TOP}V{bottom + 4}" stroke="{RULE}" stroke-dasharray="3"/>',
        f'<text x="{even}" y="{bottom + 18}" text-anchor="middle">as fast</text>',
        "</svg>\n",
    ]
    return "\n".join(parts)
