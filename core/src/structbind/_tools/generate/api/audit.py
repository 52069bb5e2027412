"""`structbind audit`: how many functions are settled, and which notes would settle the rest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from structbind._tools.cli.output import counted, paragraph
from structbind._tools.generate import model
from structbind._tools.generate.api.questions import Question, functions_of, questions_of


@dataclass
class Audit:
    """`open` has each question once, with the functions that wait for it.

    A function that `name = false` leaves out asks nothing, and is not counted as settled.
    """

    functions: int
    settled: int
    left_out: int
    open: list[tuple[Question, list[str]]]

    def as_json(self) -> dict[str, object]:
        rows = [
            {"key": q.key, "question": q.asks, "notes": q.notes, "functions": functions}
            for q, functions in self.open
        ]
        return vars(self) | {"open": rows}

    def summary(self) -> str:
        share = f" ({100 * self.settled // self.functions}%)" if self.functions else ""
        left_out = f", and notes leave out {self.left_out}" * bool(self.left_out)
        return f"Settled {self.settled} of {counted(self.functions, 'function')}{share}{left_out}."

    def lines(self) -> Iterator[str]:
        for question, functions in self.open:
            waiting = f" ({len(functions)} functions)" * (len(functions) > 1)
            yield from paragraph(f"{question.key}: {question.asks}{waiting}")
            yield from paragraph(question.notes, "    ", "      ")
        yield self.summary()


def audit(header: model.Header) -> Audit:
    functions = functions_of(header)
    wanted = [f for f in functions if not (f.renamed and f.renamed.value is False)]
    by_key: dict[tuple[str, str], tuple[Question, list[str]]] = {}
    settled = 0
    for function in wanted:
        questions = questions_of(function)
        settled += not questions
        for question in questions:
            waiting = by_key.setdefault((question.key, question.topic), (question, []))[1]
            waiting += [function.c_name] * (function.c_name not in waiting[-1:])
    return Audit(len(functions), settled, len(functions) - len(wanted), list(by_key.values()))
