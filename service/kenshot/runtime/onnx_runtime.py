"""A network's exported graph in ONNX Runtime, on the CPU or a GPU."""

from pathlib import Path

import numpy as np
import onnxruntime

from kenshot.errors import SetupError
from kenshot.images.views import Pixels
from kenshot.runtime.encoding import Encoding

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"


class OnnxRuntime:
    def __init__(self, graph: Path, provider: str = CPU, threads: int = 1) -> None:
        if provider not in onnxruntime.get_available_providers():
            raise SetupError(
                "no_gpu",
                "this is onnxruntime's CPU build, which each install of Kenshot puts back. Run "
                "`pip uninstall onnxruntime onnxruntime-gpu`, then `pip install onnxruntime-gpu`.",
            )
        if provider == CUDA:
            onnxruntime.preload_dlls()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")  # Idle between runs.
        self._session = onnxruntime.InferenceSession(graph, options, [provider])
        if provider not in self._session.get_providers():  # It would use the CPU in silence.
            raise SetupError("no_gpu", f"ONNX Runtime could not start its {provider}.")

    def encode(self, pictures: list[Pixels], patch_count: int) -> list[Encoding]:
        inputs = {"pixels": np.stack(pictures), "points": np.arange(patch_count)}
        outputs = self._session.run(["features", "patches"], inputs)
        return list(map(Encoding, *(output.astype(np.float32, copy=False) for output in outputs)))
