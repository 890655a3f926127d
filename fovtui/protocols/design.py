"""A design: what a file, the options of `fovtui run` or a form ask for. As TOML, its keys are the options' names."""

import difflib
import itertools
import math
import re
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import tomli_w

from fovtui.errors import InputError
from fovtui.files import read_text, user_path
from fovtui.options import MODEL, MODEL_OPTIONS, ModelOptions, Option, PilotOptions, RunOptions, Values, as_list
from fovtui.searchers.base import Origin
from fovtui.searchers.registry import is_path
from fovtui.stimuli.sets import built_in
from fovtui.study.groups import checked_label
from fovtui.study.records import LOCAL
from fovtui.study.store import Study
from fovtui.text import with_keys, without_credentials

MAX_DESIGN_BYTES, MAX_SWEEP = 1_000_000, 1000
_RUN = RunOptions.declared() | {"study": Option("FILE", "", name="study", kind=Path)}
_SEARCHER = {"model": MODEL} | MODEL_OPTIONS
_NO_KEYS = "A design file never holds an API key. Put it in the environment variable FOVTUI_API_KEY."
_KEPT = f"{LOCAL}designs"


@dataclass
class Design:
    """It holds only the options that were set. While a form edits them, they need not make sense together."""

    run: Values = field(default_factory=dict)  # `RunOptions`, and the `study`
    searchers: list[Values] = field(default_factory=list)  # a `name`, a `model` and `ModelOptions`; a list is a sweep
    pilot: Values = field(default_factory=dict)  # `PilotOptions`

    @property
    def options(self) -> RunOptions:
        return RunOptions(**{name: value for name, value in self.run.items() if name != "study"})

    @property
    def shared(self) -> Values:
        """What the pilot takes from the run, unless it says otherwise."""
        return {name: value for name, value in self.run.items() if name in ("scenes", "target", "condition")}

    def only(self, names: Collection[str]) -> "Design":
        """With just these of its named searchers."""
        known = [each["name"] for each in self.searchers if "name" in each]
        if strangers := [name for name in names if name not in known]:
            raise InputError(f"The design has no [searchers.{strangers[0]}]. It has: {', '.join(known) or 'none'}.")
        return replace(self, searchers=[each for each in self.searchers if each.get("name") in names])

    def models(self) -> list[tuple[Origin, list[float]]]:
        """Each model with each combination of its options, and its temperatures, which share one loading of it."""
        searchers = [] if self.searchers == [{}] else self.searchers  # as an empty form has it
        names = [checked_label(each["name"]) if "name" in each else None for each in searchers]
        models: list[tuple[Origin, list[float]]] = []
        for name, values in zip(names, searchers, strict=True):
            if name and names.count(name) > 1:
                raise InputError(f"Two searchers are called {name}. Change the ⟨name⟩ of one.")
            try:
                models += _swept(name, values)
            except InputError as error:
                raise InputError(f"{name}: {error}" if name else str(error)) from error
        return models


def _swept(label: str | None, values: Values) -> Iterator[tuple[Origin, list[float]]]:
    sweeps = {name: list(dict.fromkeys(as_list(value))) for name, value in values.items() if name != "name"}
    if "model" not in sweeps:
        raise InputError("Choose a ⟨model⟩.")
    for name, swept in sweeps.items():
        if len(swept) > 1 and not _SEARCHER[name].makes_group:
            raise InputError(f"⟨{name}⟩ takes one value a searcher, since it makes no group of its own.")
    if math.prod(map(len, sweeps.values())) > MAX_SWEEP:
        raise InputError(f"A sweep makes at most {MAX_SWEEP:,} groups. Leave some values out.")
    models, temperatures = sweeps.pop("model"), sweeps.pop("temperature", [])
    for model, *combination in itertools.product(models, *sweeps.values()):
        yield Origin(model, ModelOptions(**dict(zip(sweeps, combination, strict=True))), label), temperatures


def read_design(path: Path) -> Design:
    """With its paths made absolute."""
    if not path.is_file():
        raise InputError(f"There is no design file {path}. To run a model, pass ⟨model⟩ NAME.")
    try:
        return _design(read_text(path, MAX_DESIGN_BYTES).lstrip("\ufeff"), path.absolute().parent)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        advice = "Text goes in quotes, and a Windows path in single ones."
        raise InputError(f"{path} is not valid TOML: {error}. {advice}") from error
    except InputError as error:
        raise InputError(f"{path}: {with_keys(str(error))}") from error


def _design(text: str, folder: Path) -> Design:
    top = tomllib.loads(text)
    tables = dict(_by_name(_table(top.pop("searchers", {}), "searchers")))
    pilot = _values(_table(top.pop("pilot", {}), "pilot"), PilotOptions.declared(), folder, "[pilot]")
    values = _values(top, _RUN | _SEARCHER, folder, "It", "searchers", "pilot")
    shared = {name: value for name, value in values.items() if name in _SEARCHER}
    searchers = [shared] if shared and not tables else []
    if "model" in shared and tables and all("model" in table for table in tables.values()):
        searchers.append(shared)
    for name, table in tables.items():
        if misplaced := table.keys() & {"conditions", *(option.key for option in _RUN.values())}:
            raise InputError(f"`{min(misplaced)}` is for the whole design. Move it above the first table.")
        searchers.append({"name": name} | shared | _values(table, _SEARCHER, folder, f"[searchers.{name}]"))
    for searcher in searchers:
        if any(server != without_credentials(server) for server in searcher.get("server", ())):
            raise InputError(f"`server` has a password or a query in it. {_NO_KEYS}")
        if "model" in searcher and "server" not in searcher:
            models = searcher["model"]
            searcher["model"] = [str(folder / user_path(each)) if is_path(each, folder) else each for each in models]
    design = Design({name: value for name, value in values.items() if name in _RUN}, searchers, pilot)
    design.models()  # so that a fault is told with the file's name
    return design


def _by_name(tables: Values, stem: str = "") -> Iterator[tuple[str, Values]]:
    """TOML reads the dot in [searchers.qwen3.5] as a table within a table."""
    for name, table in tables.items():
        inner = {key: value for key, value in _table(table, f"searchers.{name}").items() if isinstance(value, dict)}
        if table.keys() - inner.keys() or not inner:
            yield stem + name, {key: value for key, value in table.items() if key not in inner}
        yield from _by_name(inner, f"{stem}{name}.")


def _table(value: object, name: str) -> Values:
    if not isinstance(value, dict):
        raise InputError(f"`{name}` is a table. Write it as [{name}], with its keys below.")
    return value


def _values(table: Values, options: dict[str, Option], folder: Path, where: str, *other_keys: str) -> Values:
    """A table's checked values. Each of a searcher's is a list, since it may be a sweep."""
    values: Values = {}
    for key, written in table.items():
        name = "condition" if key == "conditions" else key.replace("-", "_")
        if name not in options:
            raise _unknown_key(key, [*(option.key for option in options.values()), *other_keys], where)
        if name in values:
            raise InputError(f"{where} has `{key}` twice, in two spellings. Keep one.")
        option, listed = options[name], options[name].many or name in _SEARCHER
        given = as_list(written)
        if not given or (len(given) > 1 and not listed):
            given = [written]  # which `parse` refuses
        parsed = [option.parse(each) for each in given]
        if option.kind is Path:
            parsed = [folder / each for each in parsed]
        elif name == "scenes" and not built_in(parsed[0], folder):
            parsed = [str(folder / user_path(parsed[0]))]
        values[name] = parsed if listed else parsed[0]
    return values


def _unknown_key(key: str, known: Collection[str], where: str) -> InputError:
    is_typo = difflib.get_close_matches(key.lower(), known, 1, 0.8)
    if re.search(r"(?i)(key|token|secret|password|authorization)$", key) and not is_typo:
        return InputError(f"{where} has `{key}`. {_NO_KEYS}")
    [nearest] = difflib.get_close_matches(key.lower(), known, 1, 0)
    return InputError(f"{where} has the unknown key `{key}`. Did you mean `{nearest}`?")


def design_text(design: Design, folder: Path | None = None) -> str:
    """As a design file. Paths within the `folder` where it will lie are relative, and others absolute."""

    def written(name: str, value: Any, served: bool) -> Any:
        if name == "server":
            return without_credentials(value)
        is_own_set = name == "scenes" and not built_in(value)
        if not (isinstance(value, Path) or is_own_set or (name == "model" and not served and is_path(value))):
            return "all" if value is None else value
        path = user_path(value).absolute()
        if folder and path.is_relative_to(folder.absolute()):
            return f"./{path.relative_to(folder.absolute()).as_posix()}"
        return str(path)

    def table(values: Values) -> Values:
        lists = {
            name.replace("_", "-"): [written(name, each, "server" in values) for each in as_list(value)]
            for name, value in values.items()
            if name != "name"
        }
        return {key: each if len(each) > 1 else each[0] for key, each in lists.items()}

    top, searchers = table(design.run), [each for each in design.searchers if each]
    if len(searchers) == 1 and "name" not in searchers[0]:
        top |= table(searchers.pop())
    for number, values in enumerate(searchers, 1):
        tables, name = top.setdefault("searchers", {}), values.get("name") or Path(as_list(values["model"])[0]).name
        tables[f"{name}-{number}" if name in tables else name] = table(values)
    return tomli_w.dumps(top | ({"pilot": table(design.pilot)} if design.pilot else {}))


def kept_designs(study: Study) -> list[str]:
    """The designs that were run into this study, the latest last."""
    return study.note(_KEPT) or []


def last_design(study: Study) -> Design | None:
    kept = kept_designs(study)
    return _design(kept[-1], Path.cwd()) if kept else None


def keep_design(study: Study, design: Design) -> None:
    text = design_text(replace(design, run={name: value for name, value in design.run.items() if name != "study"}))
    with study.transaction():
        study.set_note(_KEPT, [*(kept for kept in kept_designs(study) if kept != text), text])
