"""A trained stager and its file: a NumPy archive of arrays and one JSON text, never a pickle."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.sleep.stages import STAGES
from monitor.sleep.staging.features import N_FEATURES
from monitor.sleep.staging.network import Weights

FORMAT = "sleep-monitor stager"
FORMAT_VERSION = 1
MAX_BYTES = 64 * 2**20
SHIPPED = Path(__file__).with_name("stager.npz")

IMPORTANCE = np.array([1, 1.3, 1, 2, 1.1], np.float32)
"""Each stage's weight in training. On a new recorder N3 goes missing, so it counts double."""


@dataclass(frozen=True, eq=False)
class Model:
    """Weights, and what is known of their training."""

    weights: Weights
    trained_on: frozenset[str] = frozenset()
    """Digests of the subjects and hypnograms that it learnt from."""
    sha256: str = ""
    """Of its file."""

    def to_bytes(self) -> bytes:
        """Return the file's contents. Equal models give equal bytes."""
        header = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "trained_on": sorted(self.trained_on),
        }
        arrays = {name: array.astype(np.float16) for name, array in self.weights.items()}
        buffer = io.BytesIO()
        arrays["about"] = np.array(json.dumps(header))
        np.savez_compressed(buffer, **dict(sorted(arrays.items())))
        return buffer.getvalue()


def layer_shapes(members: int, width: int, memory: int) -> dict[str, tuple[int, ...]]:
    """The arrays of a model with this many networks, dense units and recurrent units."""
    stages = len(STAGES)
    return {
        "centre": (N_FEATURES,),
        "spread": (N_FEATURES,),
        "first": (members, N_FEATURES + 1, width),
        "second": (members, width + 1, width),
        "drive": (members, width + 1, 3 * memory),
        "recurrent": (members, memory, 3 * memory),
        "output": (members, memory + 1, stages),
        "shortcut": (members, width, stages),
        "transitions": (stages, stages),
    }


def load_model(path: str | Path | None = None) -> Model:
    """Read a model's file, or the shipped model."""
    file = SHIPPED if path is None else Path(path)
    try:
        with file.open("rb") as stream:
            contents = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"cannot read the model {file}: {error.strerror}; check its path"
        ) from None
    return model_from_bytes(contents, name=str(file))


def model_from_bytes(contents: bytes, *, name: str = "the model") -> Model:
    wrong = InputError(
        f"{name} is not a stager's model, or is damaged; give one that `sleep-monitor train` wrote"
    )
    try:
        with zipfile.ZipFile(io.BytesIO(contents)) as packed:
            if sum(member.file_size for member in packed.infolist()) > MAX_BYTES:
                raise wrong
        with np.load(io.BytesIO(contents), allow_pickle=False) as archive:
            about = json.loads(str(archive["about"]))
            if about["format"] != FORMAT:
                raise wrong
            if (version := about["version"]) != FORMAT_VERSION:
                raise InputError(f"{name} has model format {version}; upgrade sleep-monitor")
            trained_on = frozenset(map(str, about["trained_on"]))
            members, memory, _ = archive["recurrent"].shape
            shapes = layer_shapes(members, archive["second"].shape[-1], memory)
            weights = {layer: archive[layer].astype(float) for layer in shapes}
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, zipfile.BadZipFile, zlib.error):
        raise wrong from None
    sound = all(
        array.size and array.shape == shapes[layer] and np.isfinite(array).all()
        for layer, array in weights.items()
    )
    if not sound or min(weights["spread"].min(), weights["transitions"].min()) <= 0:
        raise wrong
    return Model(weights, trained_on, hashlib.sha256(contents).hexdigest())
