"""From what a user calls a model to its files: finding, downloading and removing them. Nothing here prints."""

import difflib
import os
import re
import threading
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import platformdirs

from fovtui.engines.weights import catalog, gguf, hub, starter
from fovtui.engines.weights.catalog import KnownModel
from fovtui.engines.weights.gguf import ModelFiles, check_pair, projector_beside
from fovtui.errors import InputError
from fovtui.files import bundled, user_path
from fovtui.jobs import Progress

_REPOSITORY = re.compile(r"(?:(?:https://)?(?:huggingface|hf)\.co/)?(\w[\w.-]*/\w[\w.-]*)/?(?::([\w-]+))?")


@dataclass(frozen=True)
class Installed:
    name: str  # as `resolve` takes it
    size_gb: float
    path: Path
    entry: KnownModel | None = None


@dataclass(frozen=True)
class _Remote:
    repository: str
    quantization: str | None
    entry: KnownModel | None


def drop_folders() -> list[Path]:
    """Where a user's own GGUF files are found by name."""
    own = os.environ.get("FOVTUI_MODELS")
    return (
        [Path(own)] if own else [bundled("models"), platformdirs.user_data_path("fovtui", appauthor=False) / "models"]
    )


def installed() -> list[Installed]:
    """Every model that can run without a network, in the catalog's order and then by name."""
    found: dict[str, Installed] = {}

    def add(name: str, paths: list[Path], entry: KnownModel | None) -> None:
        size = sum(path.stat().st_size for path in paths if path.is_file())
        found.setdefault(name, Installed(name, size / 1e9, paths[0], entry))

    for name, model in _dropped().items():
        beside = gguf.ranked(filter(gguf.is_projector, model.parent.iterdir()), gguf.PROJECTOR_LABELS)
        add(name, gguf.shards(model) + beside[:1], gguf.entry_of(model))
    for entry in catalog.entries():
        if entry.starter and (files := starter.packed(entry)):
            add(entry.name, files.paths, entry)
        elif entry.starter and (source := starter.downloaded(entry)):
            add(entry.name, [source[starter.WEIGHTS]], entry)
    for repository in hub.cached_repositories():
        for label in sorted({gguf.label(name) for name in hub.cached(repository) if gguf.is_model(name)}):
            if files := _cached(_in_repository(repository, label or None)):
                add(files.name, files.paths, files.entry)
    order = [entry.name for entry in catalog.entries()]
    return sorted(found.values(), key=lambda model: ([*order, model.name].index(model.name), model.name))


def is_installed(spec: str) -> bool:
    """Whether `resolve` needs no download."""
    try:
        source = _source(spec)
    except InputError:
        return False
    if isinstance(source, Path):
        return True
    if source.entry and source.entry.starter:
        return bool(starter.packed(source.entry) or starter.downloaded(source.entry))
    return _cached(source) is not None


def resolve(
    spec: str,
    mmproj: Path | str | None = None,
    *,
    download: bool = True,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> ModelFiles:
    """The checked files of a catalog name, `owner/repo[:QUANT]`, a .gguf file or its folder."""
    source, report = _source(spec), progress or (lambda label, done, total: None)
    projector = user_path(mmproj).absolute() if mmproj else None
    if projector and not projector.is_file():
        raise InputError(f"There is no projector file at {mmproj}. Check the path given to ⟨mmproj⟩.")
    if not download and not is_installed(spec):
        raise InputError(f"{spec} is not installed. Run `fovtui models pull {spec}`.")
    if isinstance(source, Path):
        files = ModelFiles(_name(source), source, projector or projector_beside(source), gguf.entry_of(source))
    elif (entry := source.entry) and entry.starter:
        files = starter.packed(entry) or starter.pack(
            entry, starter.downloaded(entry) or starter.download(entry, report, cancel), report, cancel
        )
    else:
        files = _cached(source, projector) or _download(source, projector, report, cancel)
    files = replace(files, projector=projector or files.projector)
    check_pair(files.model, files.projector)
    return files


def remove(spec: str) -> int:
    """Deletes a downloaded model and gives the bytes freed. A user's own files are never deleted."""
    source = _source(spec)
    if isinstance(source, Path):
        raise InputError(f"{spec} is your own file, which fovtui did not download. Delete it yourself: {source}")
    if source.entry and source.entry.starter:
        found = is_installed(spec)
        freed = starter.remove(source.entry)
    else:
        here = hub.cached(source.repository)
        models = _models(source, here)
        if len(models) > 1:
            choices = ", ".join(f"{source.repository}:{gguf.label(model)}" for model in models)
            raise InputError(f"{spec} is here in several quantizations. Name one of: {choices}")
        doomed = [shard for model in models for shard in gguf.shards(model)]
        if all(name in doomed for name in here if gguf.is_model(name)):
            doomed += filter(gguf.is_projector, here)
        found = bool(doomed)  # it frees nothing if another repository shares its files
        freed = sum(hub.delete(source.repository, name) for name in doomed)
    if not freed and not found:
        raise InputError(f"{spec} is not installed. `fovtui models list` shows what is.")
    return freed


def _source(spec: str) -> Path | _Remote:
    spec = spec.strip()
    path, entry = user_path(spec), catalog.entry(spec)
    # A folder of results that happens to bear a model's name does not hide the model.
    exists = spec and os.path.exists(path)  # noqa: PTH110 (Path's raises on an overlong name)
    if exists and (not entry or any(map(gguf.is_model, path.glob("*")))):
        return _model_at(path.absolute())
    dropped = {name.lower(): model for name, model in _dropped().items()}
    if model := dropped.get(spec.lower().removesuffix(".gguf")):
        return model
    if entry:
        return _Remote(entry.repository, entry.quantization, entry)
    if gguf.is_gguf(path):
        raise InputError(f"There is no file at {spec}. Check the path.")
    # A slip in "models/mine" should not be sent to the hub.
    if (found := _REPOSITORY.fullmatch(spec)) and ("gguf" in spec.lower() or not os.path.isdir(path.parent)):  # noqa: PTH112
        return _in_repository(found[1], found[2] and found[2].upper())
    close = difflib.get_close_matches(spec.lower(), [*(known.name for known in catalog.entries()), *dropped], 1)
    raise InputError(
        f"There is no model called '{spec}'.{f' Did you mean {close[0]}?' if close else ''} "
        "Give a name from `fovtui models list`, owner/repo[:QUANT], a .gguf file or its folder."
    )


def _model_at(path: Path) -> Path:
    if not path.is_dir():
        return gguf.shards(path)[0]
    models = sorted(filter(gguf.is_model, path.iterdir()))
    if not models:
        raise InputError(f"{path} holds no GGUF model. It needs the model's .gguf file and its mmproj .gguf.")
    if len(models) > 1:
        raise InputError(f"{path} holds several models: {', '.join(model.name for model in models)}. Name one file.")
    return models[0]


def _dropped() -> dict[str, Path]:
    files = (file for folder in drop_folders() for pattern in ("*", "*/*") for file in sorted(folder.glob(pattern)))
    found: dict[str, Path] = {}
    for model in filter(gguf.is_model, files):
        found[str(model) if _name(model) in found else _name(model)] = model
    return found


def _name(model: Path) -> str:
    if (entry := gguf.entry_of(model)) and not entry.starter and gguf.label(model) == entry.quantization:
        return entry.name
    if gguf.family(gguf.stem(model)):
        return gguf.stem(model)
    return "-".join(filter(None, [model.parent.resolve().name, gguf.label(model)]))  # "model.gguf" says nothing


def _in_repository(repository: str, quantization: str | None) -> _Remote:
    entry = next((known for known in catalog.entries() if known.repository.lower() == repository.lower()), None)
    return _Remote(entry.repository if entry else repository, quantization, entry)


def _models(source: _Remote, files: Collection[PurePosixPath]) -> list[PurePosixPath]:
    models = gguf.ranked(filter(gguf.is_model, files), gguf.MODEL_LABELS)
    return [model for model in models if source.quantization in (None, gguf.label(model))]


def _projectors(source: _Remote, files: Collection[PurePosixPath]) -> list[PurePosixPath]:
    first = [source.entry.projector] if source.entry else []
    return gguf.ranked(filter(gguf.is_projector, files), [*first, *gguf.PROJECTOR_LABELS])


def _named(source: _Remote, model: Path, projector: Path) -> ModelFiles:
    entry, label = source.entry, gguf.label(model)
    name = entry.name if entry and entry.quantization == label else f"{source.repository}:{label}".rstrip(":")
    return ModelFiles(name, model, projector, entry)


def _cached(source: _Remote, projector: Path | None = None) -> ModelFiles | None:
    here = hub.cached(source.repository)
    models = [here[model] for model in _models(source, here) if all(shard in here for shard in gguf.shards(model))]
    projectors = [projector] if projector else [here[name] for name in _projectors(source, here)]
    return _named(source, models[0], projectors[0]) if models and projectors else None


def _download(
    source: _Remote, projector: Path | None, progress: Progress, cancel: threading.Event | None
) -> ModelFiles:
    listed = hub.listing(source.repository, cancel)
    models, projectors = _models(source, listed), _projectors(source, listed)
    if not models:
        labels = ", ".join(sorted({gguf.label(name) or name.name for name in listed if gguf.is_model(name)}))
        if not labels:
            raise InputError(f"{source.repository} holds no GGUF model. Look for its -GGUF edition on huggingface.co.")
        raise InputError(f"{source.repository} has no {source.quantization} file. Put one after a colon: {labels}.")
    if not projector and not projectors:
        raise InputError(
            f"{source.repository} has no projector (mmproj), so its model is text-only. "
            "Choose a vision model, or pass its projector as ⟨mmproj⟩ FILE."
        )
    projector = projector or hub.fetch(source.repository, projectors[0], progress, cancel)
    shards = [hub.fetch(source.repository, shard, progress, cancel) for shard in gguf.shards(models[0])]
    return _named(source, shards[0], projector)
