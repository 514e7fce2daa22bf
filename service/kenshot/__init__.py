"""Kenshot tags photos from a few examples."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kenshot.tagger import Tagger

__all__ = ["Tagger"]

# Unless this is set before it loads, ONNX Runtime reports on its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# Or torch sends some CUDA products to Triton, which fails on a machine without a C compiler.
os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")


def __getattr__(name: str) -> object:
    # It brings torch, which the commands and the workers start without.
    if name == "Tagger":
        from kenshot.tagger import Tagger

        return Tagger
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
