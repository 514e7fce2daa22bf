"""Kenshot tags photos from a few examples."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kenshot.notebook.tagger import Tagger

__all__ = ["Tagger"]


def __getattr__(name: str) -> object:
    # It brings torch, which the commands and the workers start without.
    if name == "Tagger":
        from kenshot.notebook.tagger import Tagger

        return Tagger
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
