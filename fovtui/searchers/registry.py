"""From what the user calls a searcher to the searcher."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fovtui.engines.base import Engine, Listener, Message, ignore
from fovtui.engines.local import sizing
from fovtui.engines.local.engine import LocalEngine
from fovtui.engines.machine import require_llama_cpp
from fovtui.engines.weights.library import resolve
from fovtui.errors import InputError
from fovtui.files import user_path
from fovtui.jobs import Progress
from fovtui.options import LOCAL_ONLY
from fovtui.searchers.base import Model, Origin, Searcher
from fovtui.searchers.baselines.blind import CenterSearcher, RandomSearcher
from fovtui.searchers.baselines.ideal import IdealSearcher
from fovtui.searchers.baselines.saliency import SaliencySearcher
from fovtui.searchers.guided.model import GuidedModel
from fovtui.searchers.identity import BUILT_IN_PROMPT, Identity
from fovtui.searchers.prompted.model import Pictures, PromptedModel
from fovtui.searchers.prompted.prompts import read_prompts
from fovtui.searchers.prompted.settings import Settings

BASELINES = {kind.identity.name: kind for kind in (RandomSearcher, CenterSearcher, SaliencySearcher, IdealSearcher)}
_GUIDED_CONTEXT = 4096  # for one picture of any glimpse size, and a question
_FIXED_BY_LOADING = ["guided", "glimpse_size", *LOCAL_ONLY]


def is_path(model: str, folder: Path = Path()) -> bool:
    """Whether a local model is named by a path from this folder. A baseline's name never is one."""
    return model not in BASELINES and (model.lower().endswith(".gguf") or (folder / user_path(model)).exists())


def find_searchers(
    origin: Origin,
    temperatures: Sequence[float] = (),
    *,
    download: bool = True,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> list[Searcher]:
    """One for each temperature, sharing one engine. They are not loaded yet, and the caller closes them."""
    options, searchers = origin.options, list[Searcher]()
    if origin.model in BASELINES:
        searchers.append(BASELINES[origin.model]())
    else:
        name, engine, settings = (
            _served(origin, cancel) if options.server else _local(origin, download, progress, cancel)
        )
        pictures = Pictures(engine, options.glimpse_size)
        for temperature in temperatures or [options.temperature]:
            if options.guided:
                assert isinstance(engine, LocalEngine)
                searchers.append(GuidedModel(f"{name}-guided", engine, temperature, options.glimpse_size))
            else:
                searchers.append(PromptedModel(name, engine, replace(settings, temperature=temperature), pictures))
        if len(searchers) > 1 and "temperature" not in searchers[0].identity.settings:
            engine.close()
            raise InputError(f"The server refuses a temperature for {name}. Leave out ⟨temperature⟩.")
    for searcher in searchers:
        searcher.origin, searcher.identity = origin, with_names(searcher.identity, origin)
    return searchers


def with_names(identity: Identity, origin: Origin) -> Identity:
    """With the names that its label is made of."""
    prompt = origin.options.prompt
    return replace(identity, label=origin.label, prompt_name=prompt.name if prompt else BUILT_IN_PROMPT)


def _local(
    origin: Origin, download: bool, progress: Progress | None, cancel: threading.Event | None
) -> tuple[str, Engine, Settings]:
    options = origin.options
    wording = read_prompts(options.prompt)  # before a long download
    if download:
        require_llama_cpp()
    files = resolve(origin.model, options.mmproj, download=download, progress=progress, cancel=cancel)
    settings = Settings.of(options, wording, files.entry)
    engine = LocalEngine(
        files,
        context=options.context or (_GUIDED_CONTEXT if options.guided else None),
        threads=options.threads,
        gpu_layers=options.gpu_layers,
        glimpse_size=options.glimpse_size,
        thinking_budget=0 if options.guided else settings.thinking,
    )
    return files.name, engine, settings


def _served(origin: Origin, cancel: threading.Event | None) -> tuple[str, Engine, Settings]:
    """Only the server can tell which model has this name, and which settings apply to it."""
    from fovtui.engines.server.engine import ServerEngine  # its HTTP client would slow the start of a local run

    options = origin.options
    settings = Settings.of(options, read_prompts(options.prompt))
    opening = Message("system", settings.prompts.system) if settings.prompts.system else Message("user", "")
    usual = settings.request((opening,), 0, settings.coordinates.directive_grammar if settings.grammar else None)
    engine = ServerEngine(
        options.server or "", origin.model, timeout=options.timeout, retries=options.retries, cancel=cancel, usual=usual
    )
    return origin.model, engine, settings


def open_searcher(
    origin: Origin,
    *,
    progress: Progress | None = None,
    listen: Listener = ignore,
    cancel: threading.Event | None = None,
) -> Searcher:
    """Downloaded if need be, and loaded. The caller closes it."""
    [searcher] = find_searchers(origin, progress=progress, cancel=cancel)
    try:
        searcher.load(listen, cancel)
    except BaseException:
        searcher.close()
        raise
    return searcher


def retuned(old: Searcher, wanted: Origin, cancel: threading.Event | None) -> Searcher | None:
    """A searcher to take an open one's place, or None if weights have to be loaded. After an error, `old` works on."""
    if wanted.options.server:
        new = open_searcher(wanted, cancel=cancel)
        old.close()
        return new
    if not old.origin or any(getattr(old.origin.options, n) != getattr(wanted.options, n) for n in _FIXED_BY_LOADING):
        return None
    [new] = find_searchers(wanted, download=False, cancel=cancel)
    if not (isinstance(old, Model) and isinstance(new, Model) and old.engine.identity == new.engine.identity):
        return None
    if isinstance(new, PromptedModel):
        facts = old.provenance
        needed = sizing.episode_tokens(facts["glimpse_tokens"], new.settings.thinking, memory=new.settings.memory)
        # Its context was made to measure for less thinking, and loading it again would make a larger one.
        if needed > facts["context_tokens"] and facts["context_limit"] == "episode" and facts["can_think"]:
            return None
    new.engine = old.engine
    new.load(cancel=cancel)
    return new
