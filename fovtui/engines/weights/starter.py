"""The starter model, which is packed here on first use from its publisher's weights."""

import os
import shutil
import threading
from pathlib import Path, PurePosixPath

from fovtui.engines.weights import hub
from fovtui.engines.weights.catalog import KnownModel
from fovtui.engines.weights.gguf import ModelFiles, cache_folder
from fovtui.errors import FovtuiError
from fovtui.jobs import Progress, check_cancel

WEIGHTS = "model.safetensors"
PUBLISHED = ("config.json", "preprocessor_config.json", "tokenizer_config.json", "tokenizer.json", WEIGHTS)


def packed(entry: KnownModel) -> ModelFiles | None:
    model = _model_path(entry)
    projectors = sorted(model.parent.glob("mmproj-*.gguf"))
    return ModelFiles(entry.name, model, projectors[0], entry) if projectors and model.is_file() else None


def downloaded(entry: KnownModel) -> dict[str, Path] | None:
    """The publisher's files, if all that packing needs are here."""
    source = {str(name): file for name, file in hub.cached(entry.repository).items()}
    return source if source.keys() >= set(PUBLISHED) else None


def download(entry: KnownModel, progress: Progress, cancel: threading.Event | None) -> dict[str, Path]:
    hub.listing(entry.repository, cancel)  # fails at once without a network, where a download would keep trying
    return {name: hub.fetch(entry.repository, PurePosixPath(name), progress, cancel) for name in PUBLISHED}


def pack(entry: KnownModel, source: dict[str, Path], progress: Progress, cancel: threading.Event | None) -> ModelFiles:
    from filelock import FileLock

    from fovtui.engines.weights.smolvlm import pack_model, pack_projector

    model, precision = _model_path(entry), _fastest_precision()
    projector, partial = model.with_name(f"mmproj-{entry.name}-{precision}.gguf"), model.with_name("partial")
    done, total = 0, source[WEIGHTS].stat().st_size

    def advance(size: int) -> None:
        nonlocal done
        check_cancel(cancel)
        done += size
        progress(f"Packing {entry.name}", done, total)

    try:
        model.parent.mkdir(parents=True, exist_ok=True)
        # Shards of one study start together; the first packs and the rest wait.
        with FileLock(model.parent / "lock"):
            if files := packed(entry):
                return files
            try:
                pack_projector(source, partial, precision, advance)
                _publish(partial, projector)
                pack_model(source, partial, advance)
                _publish(partial, model)
            finally:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise FovtuiError(
            f"Could not write {entry.name} to {model.parent}: {error.strerror or error}. "
            f"Make room for {entry.size_gb} GB there, or set FOVTUI_CACHE to another folder."
        ) from error
    except (ValueError, KeyError) as error:
        raise FovtuiError(
            f"The downloaded files of {entry.name} are damaged ({error}). "
            f"Run `fovtui models rm {entry.name}`, then pull it again."
        ) from error
    advance(total - done)
    return ModelFiles(entry.name, model, projector, entry)


def remove(entry: KnownModel) -> int:
    folder = _model_path(entry).parent
    freed = sum(file.stat().st_size for file in folder.glob("*"))
    if folder.is_dir():
        shutil.rmtree(folder)
    return freed + sum(hub.delete(entry.repository, PurePosixPath(name)) for name in PUBLISHED)


def _model_path(entry: KnownModel) -> Path:
    return cache_folder() / entry.name / f"{entry.name}-{entry.quantization}.gguf"


def _publish(partial: Path, path: Path) -> None:
    with partial.open("r+b") as file:
        os.fsync(file.fileno())
    partial.replace(path)


def _fastest_precision() -> str:
    """The weights are bfloat16, which only some processors multiply natively."""
    from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

    return "BF16" if __cpu_features__.get("AVX512BF16") else "F16"
