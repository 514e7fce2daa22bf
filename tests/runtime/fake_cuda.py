"""A stand-in for a GPU, which computes on the CPU and refuses what CUDA would.

Torch's own fake tensors have no values, and the scorers branch on theirs. Here a tensor is on the
card if its storage is marked, so its views are too. It holds only in the thread that enters it.
"""

import contextlib

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")
_TO_HOST = {"tolist", "item", "cpu", "nonzero", "unique", "__bool__", "__int__", "__float__"}
_ACROSS_DEVICES = {"copy_", "_has_compatible_shallow_copy_type", "__set__", "expand_as"}


def is_on_card(tensor):
    return hasattr(tensor.untyped_storage(), "is_on_card")


class FakeCuda(TorchFunctionMode):
    is_recording = False

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords, name = keywords or {}, function.__name__
        tensors = [x for x in tree_leaves((arguments, keywords)) if isinstance(x, Tensor)]
        on_card = any(map(is_on_card, tensors))
        if function == Tensor.device.__get__:
            return CUDA if on_card else CPU
        if name == "_parse_to":
            return function(*arguments, **keywords)
        if name in ("numpy", "__array__") and on_card:
            raise TypeError("A tensor on the card cannot be made an array.")
        if name in _TO_HOST and on_card and self.is_recording:
            raise RuntimeError(f"A CUDA graph cannot record {name}.")
        if name in _ACROSS_DEVICES:
            return function(*arguments, **keywords)
        if (target := _target(name, arguments, keywords)) is None:
            _check_one_device(name, arguments, tensors)
        elif (
            target.type == "cuda" and not on_card and name in ("to", "tensor") and self.is_recording
        ):
            raise RuntimeError("A CUDA graph cannot record a copy from the host.")
        keywords.pop("pin_memory", None)
        result = function(*tree_map(_as_cpu, arguments), **tree_map(_as_cpu, keywords))
        if target and (target.type == "cuda") != on_card:
            result, on_card = result.clone(), not on_card
        for tensor in tree_leaves(result) if on_card else ():
            if isinstance(tensor, Tensor):
                tensor.untyped_storage().is_on_card = True
        return result

    @contextlib.contextmanager
    def recording(self, *_, **__):
        """In place of `torch.cuda.graph`."""
        self.is_recording = True
        try:
            yield
        finally:
            self.is_recording = False


def _target(name, arguments, keywords):
    """The device that a call asks for, if any."""
    if name == "cpu":
        return CPU
    if name == "to" and isinstance(other := (*arguments, None)[1], Tensor):
        return CUDA if is_on_card(other) else CPU
    named = keywords.get("device"), *(arguments[1:2] if name == "to" else ())
    return next((torch.device(x) for x in named if isinstance(x, str | torch.device)), None)


def _as_cpu(value):
    is_device = isinstance(value, str | torch.device)
    return CPU if is_device and str(value).startswith("cuda") else value


def _check_one_device(name, arguments, tensors):
    """But a lone number on the host goes with anything, and so does an index into the card."""
    if name in ("__getitem__", "__setitem__") and is_on_card(arguments[0]):
        tensors = [x for x in (arguments[0], *arguments[2:]) if isinstance(x, Tensor)]
    if len({is_on_card(x) for x in tensors if x.dim() or is_on_card(x)}) > 1:
        raise RuntimeError(f"{name} was given tensors on the card and on the host.")
