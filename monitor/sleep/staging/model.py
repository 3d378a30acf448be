"""A trained stager and its file: a NumPy archive of arrays and one JSON text, never a pickle."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.sleep.stages import STAGES
from monitor.sleep.staging.features import N_AMPLITUDE, N_FEATURES
from monitor.sleep.staging.lead_features import N_LEAD_FEATURES
from monitor.sleep.staging.leads import LEAD_KINDS
from monitor.sleep.staging.network import Weights

FORMAT = "sleep-monitor stager"
"""What a model's header calls its format."""
FORMAT_VERSION = 2
"""Version 2 added the amplitude inputs, the hindsight networks and the leads."""
MAX_BYTES = 64 * 2**20
"""The most that a model may hold, packed or unpacked."""
SHIPPED = Path(__file__).with_name("stager.npz")
"""The shipped model's file."""

Shapes = dict[str, tuple[int, ...]]
"""The shapes of a network's arrays by name."""

_VERSION_1_IMPORTANCE = (1, 1.3, 1, 2, 1.1)


@dataclass(frozen=True, eq=False)
class Model:
    """Weights, and what is known of their training."""

    weights: Weights
    """Of the live networks, with the stages' `transitions` and their `importance` in training."""
    hindsight: Weights = field(default_factory=dict)
    """Of the networks that read a night in both directions, if it has any."""
    leads: Weights = field(default_factory=dict)
    """Of the networks for the eye and chin leads, if it has any."""
    trained_on: frozenset[str] = frozenset()
    """Digests of the subjects and hypnograms that it learnt from."""
    sha256: str = ""
    """Of its file."""

    @property
    def uses_amplitude(self) -> bool:
        """Whether a calibrated channel's amplitude has any weight."""
        return bool(self.weights["first"][:, -1 - N_AMPLITUDE : -1].any())

    @property
    def lead_kinds(self) -> tuple[str, ...]:
        """The kinds of lead that it has learnt to use."""
        outputs = self.leads.get("output", ())
        return tuple(kind for kind, layer in zip(LEAD_KINDS, outputs, strict=False) if layer.any())

    def to_bytes(self) -> bytes:
        """Return the file's contents. Equal models give equal bytes."""
        header = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "trained_on": sorted(self.trained_on),
        }
        parts = {"": self.weights, "hindsight.": self.hindsight, "leads.": self.leads}
        arrays = {
            prefix + name: array.astype(np.float16)
            for prefix, weights in parts.items()
            for name, array in weights.items()
        }
        buffer = io.BytesIO()
        arrays["about"] = np.array(json.dumps(header))
        np.savez_compressed(buffer, **dict(sorted(arrays.items())))
        return buffer.getvalue()


def network_shapes(members: int, width: int, memory: int, *, two_way: bool = False) -> Shapes:
    """The arrays of an ensemble with this many networks, dense units and recurrent units."""
    directions = ("", "back_") if two_way else ("",)
    inputs = len(directions) * N_FEATURES
    return {
        "centre": (inputs,),
        "spread": (inputs,),
        "first": (members, inputs + 1, width),
        "second": (members, width + 1, width),
        **{f"{way}drive": (members, width + 1, 3 * memory) for way in directions},
        **{f"{way}recurrent": (members, memory, 3 * memory) for way in directions},
        "output": (members, len(directions) * memory + 1, len(STAGES)),
        "shortcut": (members, width, len(STAGES)),
    }


def lead_shapes(width: int) -> Shapes:
    """The arrays of the leads' networks, with this many hidden units each."""
    return {
        "first": (len(LEAD_KINDS), N_LEAD_FEATURES + 1, width),
        "answer": (len(LEAD_KINDS), 2 * len(STAGES), width),
        "output": (len(LEAD_KINDS), width + 1, len(STAGES)),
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


@lru_cache(maxsize=2)  # every night, and every change of settings, asks for its model
def model_from_bytes(contents: bytes, *, name: str = "the model") -> Model:
    """Read a model of this or an earlier format. `name` is what an error calls it."""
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
            if (version := about["version"]) not in range(1, FORMAT_VERSION + 1):
                raise InputError(f"{name} has model format {version}; upgrade sleep-monitor")
            arrays = {key: archive[key].astype(float) for key in archive if key != "about"}
        parts = _parts(_from_version_1(arrays) if version == 1 else arrays)
        trained_on = frozenset(map(str, about["trained_on"]))
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, zipfile.BadZipFile, zlib.error):
        raise wrong from None
    return Model(*parts, trained_on, hashlib.sha256(contents).hexdigest())


def _from_version_1(arrays: Weights) -> Weights:
    """Version 1 had only live networks, without the amplitude inputs: give those no weight."""
    return arrays | {
        "centre": np.pad(arrays["centre"], (0, N_AMPLITUDE)),
        "spread": np.pad(arrays["spread"], (0, N_AMPLITUDE), constant_values=1),
        "first": np.insert(arrays["first"], [-1] * N_AMPLITUDE, 0, axis=1),
        "importance": np.array(_VERSION_1_IMPORTANCE),
    }


def _parts(arrays: Weights) -> tuple[Weights, Weights, Weights]:
    """Sort a file's arrays into live, hindsight and leads. Raises `ValueError` if unsound."""

    def ensemble(prefix: str) -> Shapes:
        members, memory, _ = arrays[f"{prefix}recurrent"].shape
        width = arrays[f"{prefix}second"].shape[-1]
        return network_shapes(members, width, memory, two_way=bool(prefix))

    def take(prefix: str, shapes: Shapes) -> Weights:
        weights = {name: arrays[prefix + name] for name in shapes}
        for name, array in weights.items():
            least = 0 if name in ("spread", "transitions", "importance") else -np.inf
            if array.shape != shapes[name] or not least < array.min() <= array.max() < np.inf:
                raise ValueError(name)
        return weights

    stages = len(STAGES)
    present = {key.partition(".")[0] for key in arrays}
    return (
        take("", ensemble("") | {"transitions": (stages, stages), "importance": (stages,)}),
        take("hindsight.", ensemble("hindsight.")) if "hindsight" in present else {},
        take("leads.", lead_shapes(arrays["leads.first"].shape[-1])) if "leads" in present else {},
    )
