"""An encoder's ONNX files: made on first need, cached, and checked where they run."""

import inspect
import logging
import pickle
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

from kenshot.errors import SetupError
from kenshot.images.views import SCAN_GRIDS
from kenshot.runtime.encoding import MIN_AGREEMENT, Floats, agreement, draw_probe, probe_features
from kenshot.runtime.graph_cache import GraphFolder
from kenshot.runtime.onnx_runtime import CPU, OnnxRuntime
from kenshot.runtime.pool import python_module
from kenshot.runtime.spec import AS_GIVEN, EncoderSpec
from kenshot.runtime.torch_runtime import TorchRuntime, backbone_of, load_backbone

log = logging.getLogger(__name__)

CPU_PRECISIONS = ("int8", "int7", "fp32")
_HERE = Path(__file__).parent
_SOURCES = (
    *sorted(_HERE.parent.glob("backbones/*.py")),
    *(_HERE / name for name in ("export.py", "smoothing.py", "adapter.py")),
)


class Graphs:
    def __init__(self, spec: EncoderSpec, cache_dir: Path) -> None:
        self._spec = spec
        if not spec.is_own_onnx:
            backbone_of(spec)
        # A release that changes how a graph is made must not find the last one's files.
        code = [path.read_bytes() for path in _SOURCES]
        identity = spec.fingerprint_of(spec.query_view), spec.sizes, spec.full_precision
        recipe = identity, SCAN_GRIDS, code, inspect.getsource(draw_probe), onnxruntime.__version__
        self._folder = GraphFolder(cache_dir, repr(recipe))

    def fastest_on_cpu(self) -> tuple[str, Path]:
        """The first precision that agrees with torch on this processor, and its file."""
        if self._spec.is_own_onnx:
            return AS_GIVEN, self.own()
        for precision in CPU_PRECISIONS:
            graph = self.for_cpu(precision)
            features = probe_features(OnnxRuntime(graph), self._spec.query_view.size)
            cosine = agreement(features, self._reference())
            if cosine >= MIN_AGREEMENT:
                return precision, graph
            name = self._spec.name
            log.warning("In %s, %s keeps a cosine of only %.3f here.", precision, name, cosine)
        raise SetupError(
            "encoder_mismatch",
            f"ONNX Runtime disagrees with torch. Delete {self._folder.path} and start again.",
        )

    def own(self, provider: str = CPU) -> Path:
        """A user's ONNX file, in the precision that it came in, once it has been seen to run."""

        def write(target: Path) -> None:
            from kenshot.runtime.adapter import adapt

            adapt(self._spec, target)

        graph = self._folder.file("own.onnx", write)
        for size in self._spec.sizes:
            # A GPU is given batches, which a file that was exported for one picture refuses.
            pictures = [draw_probe(0, size)] * (1 if provider == CPU else 2)
            try:
                features = OnnxRuntime(graph, provider).encode(pictures, 0)[0].features
            except Exception as error:  # ONNX Runtime's errors have no base of their own.
                raise SetupError(
                    "invalid_encoder",
                    f"The ONNX file does not run on floats of ({len(pictures)}, 3, {size}, {size}):"
                    f" {error}",
                ) from error
            if len(features) != self._spec.embed_dim or not np.isfinite(features).all():
                raise SetupError(
                    "invalid_encoder",
                    f"The manifest's width is {self._spec.embed_dim}, but the ONNX file gives "
                    f"{np.isfinite(features).sum()} finite numbers for a picture.",
                )
        return graph

    def for_cpu(self, precision: str) -> Path:
        """With its weights packed beside it. The steps on the way are too large to keep."""
        weights = f"{precision}.weights"

        def write(target: Path) -> None:
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                self._export(source := Path(scratch, "fp32.onnx"), half=False)
                if precision.startswith("int"):
                    log.info("Quantising %s to %s.", self._spec.name, precision)
                    full, source = source, Path(scratch, "quantised.onnx")
                    bits = int(precision.removeprefix("int"))
                    _run_tool("quantise", full, source, bits, self._spec.full_precision)
                _run_tool("pack", source, target, weights)

        return self._folder.file(f"{precision}.onnx", write, beside=[weights])

    def for_gpu(self) -> Path:
        return self._folder.file("fp16.onnx", lambda target: self._export(target, half=True))

    def _export(self, target: Path, half: bool) -> None:
        log.info("Preparing %s, which only the first start does.", self._spec.name)
        self._spec.weights_file()  # Here, where the download's progress and errors are told.
        log.info("Exporting %s to ONNX, which takes about 20 seconds.", self._spec.name)
        _run_tool("export", self._spec, target, half)

    def _reference(self) -> Floats:
        def write(target: Path) -> None:
            runtime = TorchRuntime(load_backbone(self._spec))
            np.save(target, probe_features(runtime, self._spec.query_view.size))

        features: Floats = np.load(self._folder.file("reference.npy", write))
        return features


def _run_tool(name: str, *arguments: object) -> None:
    """In a process of its own, because the tools never give back the half gigabyte they take."""
    command, environment = python_module("kenshot.runtime.export")
    call = pickle.dumps((name, arguments))
    if subprocess.run(command, input=call, env=environment, check=False).returncode:
        raise SetupError("export_failed", f"The encoder's {name} step failed, as told above.")
