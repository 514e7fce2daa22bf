"""An encoder's ONNX files: made on first need, cached, and checked where they run."""

import hashlib
import inspect
import logging
import pickle
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from filelock import FileLock

from kenshot.errors import SetupError
from kenshot.images.views import SCAN_GRIDS
from kenshot.runtime.encoding import MIN_AGREEMENT, Floats, agreement, draw_probe, probe_features
from kenshot.runtime.onnx_runtime import CPU, OnnxRuntime
from kenshot.runtime.pool import python_module
from kenshot.runtime.spec import AS_GIVEN, EncoderSpec
from kenshot.runtime.torch_runtime import TorchRuntime, backbone_of, load_backbone

log = logging.getLogger(__name__)

CPU_PRECISIONS = ("int8", "int7", "fp32")
_HERE = Path(__file__).parent
_SOURCES = *sorted(_HERE.parent.glob("backbones/*.py")), _HERE / "export.py", _HERE / "adapter.py"


class Graphs:
    def __init__(self, spec: EncoderSpec, cache_dir: Path) -> None:
        self._spec = spec
        if not spec.is_own_onnx:
            backbone_of(spec)
        # A release that changes how a graph is made must not find the last one's files.
        code = [path.read_bytes() for path in _SOURCES]
        identity = spec.fingerprint_of(spec.query_view), spec.sizes, spec.full_precision
        recipe = repr((identity, SCAN_GRIDS, code, inspect.getsource(draw_probe)))
        self._folder = cache_dir / "graphs" / hashlib.sha256(recipe.encode()).hexdigest()[:16]

    def fastest_on_cpu(self) -> tuple[str, Path]:
        """The first precision that agrees with torch on this processor, and its file."""
        if self._spec.is_own_onnx:
            return AS_GIVEN, self.own()
        for precision in CPU_PRECISIONS:
            graph = self._packed(precision)
            features = probe_features(OnnxRuntime(graph), self._spec.query_view.size)
            cosine = agreement(features, self._reference())
            if cosine >= MIN_AGREEMENT:
                return precision, graph
            log.warning("In %s the encoder keeps a cosine of only %.3f here.", precision, cosine)
        raise SetupError(
            "encoder_mismatch",
            f"ONNX Runtime disagrees with torch. Delete {self._folder} and start again.",
        )

    def own(self, provider: str = CPU) -> Path:
        """A user's ONNX file, in the precision that it came in, once it has been seen to run."""

        def write(target: Path) -> None:
            from kenshot.runtime.adapter import adapt

            adapt(self._spec, target)

        graph = self._cached("own.onnx", write)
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

    def graph(self, precision: str) -> Path:
        def write(target: Path) -> None:
            if precision.startswith("int"):
                source = self.graph("fp32")
                log.info("Quantising the encoder to %s.", precision)
                _run_tool("quantise", source, target, int(precision[3:]), self._spec.full_precision)
            else:
                log.info("Fetching the encoder's weights. Only the first start does this.")
                self._spec.weights_file()
                log.info("Exporting the encoder to ONNX, which takes about 20 seconds.")
                _run_tool("export", self._spec, target, precision == "fp16")

        return self._cached(f"{precision}.onnx", write)

    def _packed(self, precision: str) -> Path:
        name = f"{precision}-for-{onnxruntime.__version__}"

        def write(target: Path) -> None:
            _run_tool("pack", self.graph(precision), target, f"{name}.weights")

        return self._cached(f"{name}.onnx", write)

    def _reference(self) -> Floats:
        def write(target: Path) -> None:
            runtime = TorchRuntime(load_backbone(self._spec))
            np.save(target, probe_features(runtime, self._spec.query_view.size))

        features: Floats = np.load(self._cached("reference.npy", write))
        return features

    def _cached(self, name: str, write: Callable[[Path], None]) -> Path:
        path = self._folder / name
        if not path.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):
                if not path.exists():
                    partial = path.with_name(f"partial-{name}")
                    write(partial)
                    partial.replace(path)
        return path


def _run_tool(name: str, *arguments: object) -> None:
    """In a process of its own, because the tools never give back the half gigabyte they take."""
    command, environment = python_module("kenshot.runtime.export")
    call = pickle.dumps((name, arguments))
    if subprocess.run(command, input=call, env=environment, check=False).returncode:
        raise SetupError("export_failed", f"The encoder's {name} step failed, as told above.")
