"""A table of our times beside the peers', with the geometric mean and the worst row."""

from __future__ import annotations

import statistics
from typing import NamedTuple

from timing import Names, Options, Result, Row, measure

TITLE_WIDTH = 38


class Rival(NamedTuple):
    """A column of ratios: the time of the fastest of `peers` over ours."""

    heading: str
    description: str
    peers: tuple[str, ...]


FFI = Rival("x ffi", "the best of ctypes and cffi", ("ctypes", "cffi", "cffi C"))
NANOBIND = Rival("x nb", "nanobind", ("nanobind",))


class Table(NamedTuple):
    title: str
    rivals: list[Rival]
    results: list[Result]

    def summary(self, rival: Rival) -> str:
        ratios = {result.title: result.speed_against(rival.peers) for result in self.results}
        known = {title: ratio for title, ratio in ratios.items() if ratio is not None}
        if not known:
            return ""
        worst = min(known, key=known.__getitem__)
        return (
            f"against {rival.description}: geometric mean "
            f"{statistics.geometric_mean(known.values()):.2f}, worst {known[worst]:.2f} ({worst})"
        )

    def show(self) -> None:
        tools = ["ours", *(peer for rival in self.rivals for peer in rival.peers)]
        headings = "".join(f"{tool:>9}" for tool in tools)
        headings += "".join(f"{rival.heading:>8}" for rival in self.rivals)
        print(f"{self.title + ', in ns':<{TITLE_WIDTH}}{headings}")
        for result in self.results:
            cells = [_cell(result.nanoseconds.get(tool), 9, 1) for tool in tools]
            cells += [_cell(result.speed_against(rival.peers), 8, 2) for rival in self.rivals]
            print(f"{result.title:<{TITLE_WIDTH}}{''.join(cells)}".rstrip())
        if len(self.results) > 1:
            print(*filter(None, map(self.summary, self.rivals)), sep="\n")
        print(flush=True)


def _cell(number: float | None, width: int, decimals: int) -> str:
    return " " * width if number is None else f"{number:{width}.{decimals}f}"


def run_table(
    title: str, rows: list[Row], rivals: list[Rival], tools: dict[str, Names], options: Options
) -> Table:
    table = Table(title, rivals, measure(options.select(rows), tools, options.rounds))
    if table.results:
        table.show()
    return table
