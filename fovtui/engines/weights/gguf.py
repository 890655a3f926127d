"""A model's GGUF files: what their names and headers say, whether they are whole and a pair, and their checksums."""

import contextlib
import hashlib
import math
import mmap
import os
import re
import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any, NamedTuple, TypeVar

import platformdirs

from fovtui.engines.weights.catalog import KnownModel, entries
from fovtui.errors import InputError
from fovtui.hashing import key_of

AnyPath = TypeVar("AnyPath", bound=PurePath)

MODEL_LABELS = ("Q4_K_M", "Q4_K_S", "Q4_0", "Q5_K_M", "Q6_K", "Q8_0", "F16", "BF16")
PROJECTOR_LABELS = ("F16", "Q8_0", "BF16", "F32")

_LABEL = re.compile(
    r"(?<![A-Z0-9])((?:UD-)?[IT]?Q\d(?:_[A-Z0-9]{1,2})*|BF16|FP?16|FP?32|MXFP4(?:_MOE)?)(?![A-Z0-9])", re.I
)
# A draft head for speculative decoding, or an importance matrix: published beside a model, but none itself.
_SIDECAR = re.compile(r"(?<![a-z0-9])(?:mtp|eagle3|dflash|imatrix)(?![a-z0-9])", re.I)
_SHARD = re.compile(r"-(\d{5})-of-(\d{5})$")


def is_gguf(file: PurePath) -> bool:
    # macOS leaves a "._" twin beside each file on a memory stick.
    return file.suffix.lower() == ".gguf" and not file.name.startswith(".")


def is_projector(file: PurePath) -> bool:
    return is_gguf(file) and "mmproj" in file.name.lower()


def is_sidecar(file: PurePath) -> bool:
    """In the middle of a name, "MTP" may also mean a whole model that has kept its head. `ranked` puts those last.

    >>> [is_sidecar(PurePath(name)) for name in ("a-Q8_0-MTP.gguf", "mtp-a.gguf", "MTP/a.gguf", "a-MTP-Q8_0.gguf")]
    [True, True, True, False]
    """
    words = re.split(r"[-_.]", stem(file))
    return any(map(_SIDECAR.fullmatch, (words[0], words[-1], file.parent.name)))


def is_model(file: PurePath) -> bool:
    """True of a whole model, or of the first of its shards."""
    return is_gguf(file) and not is_projector(file) and not is_sidecar(file) and shards(file)[0] == file


def shards(file: AnyPath) -> list[AnyPath]:
    """
    >>> [shard.name for shard in shards(PurePath("big-00001-of-00002.gguf"))]
    ['big-00001-of-00002.gguf', 'big-00002-of-00002.gguf']
    """
    if not (found := _SHARD.search(file.stem)) or not int(found[2]):
        return [file]
    return [file.with_stem(f"{stem(file)}-{number + 1:05}-of-{found[2]}") for number in range(int(found[2]))]


def stem(file: PurePath) -> str:
    return _SHARD.sub("", file.stem)


def label(file: PurePath) -> str:
    """
    >>> [label(PurePath(name)) for name in ("Qwen3.5-2B-UD-Q4_K_XL.gguf", "mmproj-bf16.gguf", "model.gguf")]
    ['UD-Q4_K_XL', 'BF16', '']
    """
    return str(["", *_LABEL.findall(stem(file))][-1]).upper()


def family(name: str) -> str:
    """The name without its packaging, the same for a repository, its models and their projectors.

    >>> family("Qwen3-VL-2B-Instruct-GGUF"), family("mmproj-Qwen3VL-2B-Instruct-Q8_0")
    ('qwen3vl2binstruct', 'qwen3vl2binstruct')
    """
    return re.sub(r"mmproj|gguf|\bmodel\b|[\W_]", "", _LABEL.sub("", name).lower())


def entry_of(file: PurePath) -> KnownModel | None:
    """The catalog's entry for this model, in whatever quantization."""
    return next((known for known in entries() if family(known.repository.split("/")[1]) == family(stem(file))), None)


def ranked(files: Iterable[AnyPath], labels: Sequence[str]) -> list[AnyPath]:
    """The files with these labels first, in that order."""

    def rank(file: AnyPath) -> tuple[bool, int, str]:
        return bool(_SIDECAR.search(file.name)), [*labels, label(file)].index(label(file)), file.name

    return sorted(files, key=rank)


_STRING, _ARRAY = 8, 9
_FORMATS = dict(enumerate("BbHhIif?")) | {10: "Q", 11: "q", 12: "d"}
_AGAIN = "Fetch it again; if fovtui fetched it, run `fovtui models rm MODEL` first."
_LONGEST_KEPT = 1024  # one value a layer is of use; one a token is not


class Tensor(NamedTuple):
    kind: int  # a `gguf.GGMLQuantizationType`
    shape: tuple[int, ...]


def metadata(path: Path) -> dict[str, Any]:
    return _current(path)[0]


def tensors(path: Path) -> dict[str, Tensor]:
    return _current(path)[1]


def _current(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    status = path.stat()
    return _read(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=32)
def _read(path: Path, size: int, modified: int) -> tuple[dict[str, Any], dict[str, Tensor]]:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise InputError(f"{path} is not a GGUF file. {_AGAIN}")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            try:
                fields, listed, needed = _Reader(data).header()
            except (struct.error, KeyError, OverflowError, TypeError, ZeroDivisionError, RecursionError):
                raise InputError(f"{path} is truncated or damaged: its header is unreadable. {_AGAIN}") from None
    if size < needed:
        raise InputError(f"{path} is truncated: it has {size:,} of its {needed:,} bytes. {_AGAIN}")
    return fields, listed


class _Reader:
    """`gguf.GGUFReader` builds two arrays for each entry of the vocabulary, which takes seconds. This skips them."""

    def __init__(self, data: mmap.mmap) -> None:
        self.data, self.offset = data, 4

    def header(self) -> tuple[dict[str, Any], dict[str, Tensor], int]:
        """The fields, the tensors, and the size that the file must have."""
        from gguf import GGML_QUANT_SIZES

        _version, n_tensors, n_fields = self.take("IQQ")
        fields = {self.value(_STRING): self.value(*self.take("I")) for _ in range(self.counted(n_fields))}
        listed, end = {}, 0
        for _ in range(self.counted(n_tensors)):
            name = self.value(_STRING)
            shape = self.take(f"{min(self.take('I')[0], 4)}Q")
            kind, start = self.take("IQ")
            listed[name] = Tensor(kind, shape)
            # A type newer than the library is left for llama.cpp to judge.
            block, block_bytes = GGML_QUANT_SIZES.get(kind, (1, 0))
            end = max(end, start + math.prod(shape) // block * block_bytes)
        return fields, listed, self.offset + -self.offset % fields.get("general.alignment", 32) + end

    def take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from("<" + layout, self.data, self.offset)
        self.offset += struct.calcsize("<" + layout)
        return values

    def counted(self, number: int) -> int:
        if number > min(len(self.data) - self.offset, 4_000_000):
            raise OverflowError
        return number

    def value(self, kind: int) -> Any:
        if kind == _STRING:
            return self.take(f"{self.counted(*self.take('Q'))}s")[0].decode(errors="replace")
        if kind != _ARRAY:
            return self.take(_FORMATS[kind])[0]
        kind, length = self.take("IQ")
        if self.counted(length) <= _LONGEST_KEPT:
            return [self.value(kind) for _ in range(length)]
        if kind == _STRING:
            for _ in range(length):
                self.offset += 8 + struct.unpack_from("<Q", self.data, self.offset)[0]
        else:
            self.offset += length * struct.calcsize(_FORMATS[kind])
        return None


# Projector type: how the architectures that it was trained with begin.
_ARCHITECTURES = {"qwen3vl_merger": ("qwen3",), "glm4v": ("glm",), "gemma4v": ("gemma4",), "gemma3": ("gemma3",)}
_SIGHTED = ("qwen2vl", "qwen3vl", "qwen35", "gemma4")


def projector_type(projector: dict[str, Any]) -> str:
    return str(projector.get("clip.vision.projector_type", projector.get("clip.projector_type", "")))


def architecture(model: Path) -> str:
    """The model's architecture, once all its files are found whole."""
    for shard in shards(model):
        if not shard.is_file():
            raise InputError(f"{shard} is missing. Put every part of the model in one folder.")
        metadata(shard)
    found = str(metadata(model).get("general.architecture", ""))
    if found == "clip":
        raise InputError(f"{model} is a projector, not a model. Name the other .gguf file, or their folder.")
    return found


def check_pair(model: Path, projector: Path) -> None:
    """llama.cpp compares only their widths, and a wrong pair then runs."""
    if reason := _mismatch(model, projector):
        raise InputError(
            f"The projector {projector} does not match {model.name}: {reason}. "
            "Pass the one published with the model as ⟨mmproj⟩ FILE."
        )


def projector_beside(model: Path) -> Path:
    kind = architecture(model)
    beside = ranked(filter(is_projector, model.parent.iterdir()), PROJECTOR_LABELS)
    if not beside:
        cause = "is missing its projector" if kind.startswith(_SIGHTED) else "is text-only, or is missing its projector"
        raise InputError(
            f"{model.name} {cause}: there is no mmproj*.gguf in {model.parent}. "
            "Put the one published with the model there, or pass ⟨mmproj⟩ FILE."
        )
    own = [file for file in beside if family(file.stem) == family(stem(model))]
    fitting = own or [file for file in beside if len(beside) == 1 or not _mismatch(model, file)] or beside[:1]
    if len({family(file.stem) for file in fitting}) > 1:
        listed = ", ".join(file.name for file in fitting)
        raise InputError(f"Several projectors could belong to {model.name}: {listed}. Choose with ⟨mmproj⟩ FILE.")
    return fitting[0]


def _mismatch(model: Path, projector: Path) -> str | None:
    kind, text, vision = architecture(model), metadata(model), metadata(projector)
    if not vision.get("clip.has_vision_encoder"):
        return "it holds no vision encoder"
    if not kind.startswith(_ARCHITECTURES.get(projector_type(vision), "")):
        return f"it is a {projector_type(vision)} projector, and the model is {kind}"
    if projector_type(vision) in _ARCHITECTURES and (width := vision.get("clip.vision.projection_dim")):
        given = width * (1 + sum(vision.get("clip.vision.is_deepstack_layers", [])))
        wanted = text.get(f"{kind}.embedding_length", width) * (1 + text.get(f"{kind}.n_deepstack_layers", 0))
        if given != wanted:
            return f"it gives {given} values a token, and the model takes {wanted}"
    # Two sizes of one family can have the same width.
    ours, theirs = _series_and_size(text), _series_and_size(vision)
    if ours and theirs and ours[0] == theirs[0] and ours[1] != theirs[1]:
        return f"it was made for {vision['general.name']}, and the model is {text['general.name']}"
    return None


def _series_and_size(fields: dict[str, Any]) -> tuple[str, str] | None:
    found = re.match(r"(.+?)[-_ ](e?\d+(?:\.\d+)?[bm])(?![a-z])", str(fields.get("general.name", "")).lower())
    return (family(found[1]), found[2]) if found else None


@dataclass(frozen=True)
class ModelFiles:
    name: str
    model: Path
    projector: Path
    entry: KnownModel | None = None

    @property
    def paths(self) -> list[Path]:
        return [*shards(self.model), self.projector]


def cache_folder() -> Path:
    return Path(os.environ.get("FOVTUI_CACHE") or platformdirs.user_cache_path("fovtui", appauthor=False))


def file_identity(files: ModelFiles) -> dict[str, Any]:
    """What defines the model, without loading it."""
    parts = [_checksum(shard) for shard in shards(files.model)]
    return {
        "model_sha256": parts[0] if len(parts) == 1 else hashlib.sha256("".join(parts).encode()).hexdigest(),
        "projector_sha256": _checksum(files.projector),
        "quantization": _quantization(files.model),
    }


def _quantization(model: Path) -> str:
    """From the contents, so that renaming a file changes nothing."""
    from gguf import LlamaFileType

    known = {kind.value: kind.name.partition("_")[2] for kind in LlamaFileType}
    return known.get(metadata(model).get("general.file_type", -1), "unknown")


def _checksum(path: Path) -> str:
    def digest() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    status = path.stat()
    facts = str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ino
    return remembered("checksums", facts, "[0-9a-f]{64}", digest)


def remembered(folder: str, facts: tuple[object, ...], pattern: str, work_out: Callable[[], str]) -> str:
    """A value that is slow to work out, kept in the cache. One that does not match the pattern is worked out again."""
    note = cache_folder() / folder / key_of(*facts)
    with contextlib.suppress(OSError):
        if re.fullmatch(pattern, noted := note.read_text(errors="replace")):
            return noted
    value = work_out()
    with contextlib.suppress(OSError):  # a read-only or full cache costs only time
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(value)
    return value
