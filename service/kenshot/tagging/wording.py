"""Naming labels and pictures in advice."""

from collections.abc import Sequence

_MOST_NAMED = 5


def quoted(label: str) -> str:
    return f"“{label}”"


def listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
