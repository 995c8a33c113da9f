"""The sentence model behind search by meaning: where it is, fetching it, and running it.

The packages of the `semantic` extra are imported where they are used, since they may be absent.
"""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from gitmem.errors import GitmemError
from gitmem.system import files

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

    Vector = NDArray[numpy.float32]

FETCH = "git mem index --semantic"
_MODULES = ("onnxruntime", "tokenizers", "huggingface_hub", "numpy")
_TOKENIZER = "tokenizer.json"
# The 8-bit one first: it is a quarter of the size, and quicker.
_NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_HUB_NAME = r"\w[\w.-]*/\w[\w.-]*"
_MAX_TOKENS, _MAX_CHARACTERS = 160, 2000
_SCALE = 254  # into a signed byte: no component of a sentence's unit vector comes near 0.5


def is_installed() -> bool:
    return all(map(find_spec, _MODULES))


def folder_of(name: str) -> str:
    """Return a model's folder. A relative path is refused, since it would lead into a clone."""
    if os.path.isabs(path := os.path.expanduser(name)):
        return path
    if not re.fullmatch(_HUB_NAME, name):
        cause = f"the model {name!r} is neither a folder nor a name at Hugging Face"
        raise GitmemError(cause, f"run `{FETCH} --model` with a folder, or with OWNER/NAME")
    return os.path.join(files.user_folder("XDG_CACHE_HOME", "~/.cache"), "models", name)


def fetch(name: str) -> None:
    """Download a model of the hub, unless it is here and runs. Nothing else uses the network."""
    folder = folder_of(name)
    if not re.fullmatch(_HUB_NAME, name) or not fault(name):
        return
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    def download(file: str) -> None:
        hf_hub_download(name, file, local_dir=folder, force_download=True)

    try:
        download(_TOKENIZER)
        try:
            download(_NETWORKS[0])
        except RemoteEntryNotFoundError:
            download(_NETWORKS[2])
    # The hub's client lets through the errors of whichever HTTP library it has.
    except Exception as error:
        cause = f"cannot download {name}: {_first_line(error.__cause__ or error)}"
        next_step = f"check the name and the network, or run `{FETCH} --model FOLDER`"
        raise GitmemError(cause, next_step) from None


def fault(name: str) -> str:
    """Return a warning if the model cannot be run, or else nothing."""
    try:
        load(name)
    except GitmemError as error:
        return f"searching by words alone, because {error}"
    return ""


class Model:
    """A loaded sentence model. `stamp` changes when its files do."""

    def __init__(self, tokenizer: str, network: str, stamp: str) -> None:
        # Its official builds otherwise report to Microsoft, from the moment that they are loaded.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        # NumPy would start a thread for each core, and we give them nothing to do.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        self.stamp = stamp
        read = Tokenizer.from_file(tokenizer)
        # Before its version 1.0, a tokenizer encoded by itself.
        self._tokenizer: Any = read.compile() if hasattr(read, "compile") else read
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self.width = len(self.embed("test"))

    def embed(self, text: str) -> "Vector":
        """Return a unit vector. No batches: in an 8-bit network, their texts affect one another."""
        import numpy

        found = self._tokenizer.encode(text[:_MAX_CHARACTERS].encode(errors="replace").decode())
        *ids, last = [id for id, real in zip(found.ids, found.attention_mask, strict=True) if real]
        tokens = numpy.array([[*ids[:_MAX_TOKENS], last]], numpy.int64)
        given = {"input_ids": tokens, "attention_mask": numpy.ones_like(tokens)}
        feed = {name: given.get(name, numpy.zeros_like(tokens)) for name in self._inputs}
        mean: Vector = self._session.run(None, feed)[0][0].mean(axis=0)
        return mean / numpy.linalg.norm(mean)

    def pack(self, passages: Sequence[str]) -> bytes:
        """Embed the passages, at one byte for each component."""
        scaled = ((self.embed(each) * _SCALE).round().clip(-127, 127) for each in passages)
        return b"".join(each.astype("int8").tobytes() for each in scaled)

    def closeness(self, query: "Vector", packed: Sequence[bytes]) -> list[float]:
        """Return, for each document, the cosine of its passage that is nearest to the query."""
        import numpy

        passages = numpy.frombuffer(b"".join(packed), numpy.int8).reshape(-1, self.width)
        starts = numpy.cumsum([0, *map(len, packed)])[:-1] // self.width
        cosines = numpy.einsum("ij,j", passages, query / _SCALE)
        return numpy.maximum.reduceat(cosines, starts).tolist() if packed else []


_loaded = lru_cache(maxsize=1)(Model)


def load(name: str) -> Model:
    """Load a model from the disk, without the network. The error says what is missing."""
    if not is_installed():
        raise GitmemError("the `semantic` extra is not installed", f"run `{FETCH}` to see how")
    folder = folder_of(name)
    fix = f"run `{FETCH}`, or give it `--model FOLDER` with {_TOKENIZER} and {_NETWORKS[0]}"
    network = next((each for each in _NETWORKS if os.path.isfile(f"{folder}/{each}")), "")
    if not network or not os.path.isfile(f"{folder}/{_TOKENIZER}"):
        raise GitmemError(f"{folder} holds no model", fix)
    found = os.stat(f"{folder}/{network}")
    stamp = f"{folder} {found.st_size} {found.st_mtime_ns}"
    try:
        return _loaded(f"{folder}/{_TOKENIZER}", f"{folder}/{network}", stamp)
    # Both libraries raise a bare Exception.
    except Exception as error:
        raise GitmemError(f"cannot run the model in {folder}: {_first_line(error)}", fix) from None


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
