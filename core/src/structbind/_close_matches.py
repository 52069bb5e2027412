"""Suggestions for a misspelt name."""

from collections.abc import Iterable


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A clause to append to a message, or "" when nothing in `known` is close to `name`."""
    from difflib import SequenceMatcher, get_close_matches

    folded: dict[str, list[str]] = {}
    for candidate in known:
        folded.setdefault(candidate.lower(), []).append(candidate)
    wanted = name.lower()
    close = get_close_matches(wanted, folded, n=3, cutoff=0.7)
    if not close:
        return ""
    # Runners-up are worth naming only when they are as close as the best.
    scores = [SequenceMatcher(None, match, wanted).ratio() for match in close]
    best = (match for match, score in zip(close, scores, strict=True) if score == scores[0])
    names = sorted(candidate for match in best for candidate in folded[match])
    return f"; did you mean {' or '.join(map(repr, names))}?"
