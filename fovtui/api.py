"""The Python API, which `import fovtui` offers. docs/api.md has examples."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from fovtui.errors import FovtuiError, InputError
from fovtui.options import as_names
from fovtui.search.conditions import ON_SCREEN_DEFAULT, parse_condition
from fovtui.search.foveation import Scene
from fovtui.search.frame import Point
from fovtui.searchers.function import Decide, FunctionSearcher
from fovtui.searchers.identity import Identity
from fovtui.stimuli.images import load_frame
from fovtui.study.searchers import read_searchers
from fovtui.study.store import Study
from fovtui.text import count, with_arguments, with_flags

if TYPE_CHECKING:
    import pandas as pd

    from fovtui.protocols.run.loop import Run
    from fovtui.reporting.report import Report

StrPath = str | PathLike[str]


@contextmanager
def _named_as_arguments() -> Iterator[None]:
    try:
        yield
    except FovtuiError as error:
        error.args = (with_arguments(str(error)),)
        raise


def scene(picture: StrPath) -> Scene:
    """A picture fitted to the frame. Pass it to `glimpse` to blur it once for many glimpses."""
    return Scene(load_frame(Path(picture)))


def glimpse(
    picture: StrPath | Scene, at: tuple[float, float] = (0.5, 0.5), condition: str = ON_SCREEN_DEFAULT
) -> Image.Image:
    """The 1680×1050 frame as seen from a fixation, which is given in fractions of the frame from its top left."""
    if not all(0 <= fraction <= 1 for fraction in at):
        raise InputError(f"A fixation is two fractions of the frame, each from 0 to 1; not {at[0]:g},{at[1]:g}.")
    condition = parse_condition(condition)
    return (picture if isinstance(picture, Scene) else scene(picture)).render(condition, Point.from_fractions(*at))


@_named_as_arguments()
def run(
    searcher: Decide,
    name: str,
    study: StrPath = "fovtui.db",
    *,
    scenes: StrPath = "objects",
    target: str | None = None,
    conditions: Iterable[str] = (ON_SCREEN_DEFAULT,),
    seeds: int = 5,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
    retry_failed: bool = False,
    resume: bool = False,
) -> int:
    """Run a searcher of your own into a study, and return how many episodes were new.

    The name and the settings define its group. If the study has that group, the function must first repeat three of its
    episodes. `resume=True` leaves that out, and vouches that it is the same searcher.
    """
    from fovtui.protocols.design import Design
    from fovtui.protocols.run.loop import Run, check_same_searcher

    function = FunctionSearcher(searcher, name, settings)
    options = {"scenes": str(scenes), "target": target, "condition": as_names(conditions), "seeds": seeds}
    planned = Run(Design(options | {"limit": limit, "retry_failed": retry_failed, "keep_going": True}))
    planned.models.append([function])
    with Study(Path(study)) as opened:
        if not resume:
            check_same_searcher(opened, function, planned.trials)
        _warn_of_namesakes(opened, function.identity)
        return _start(planned, opened)


def _warn_of_namesakes(study: Study, new: Identity) -> None:
    """A setting that was left out by mistake would have every episode made again."""
    stored = read_searchers(study).values()
    for old in () if new in stored else stored:
        if old.name == new.name and old.kind == new.kind and old.settings.items() > new.settings.items():
            advice = f"To extend that one instead, pass settings={old.settings!r}."
            warnings.warn(f"This begins a new group, beside {old.label}. {advice}", stacklevel=4)


@_named_as_arguments()
def run_design(design: StrPath, study: StrPath | None = None) -> int:
    """Run a design file, as `fovtui run` does, and return how many episodes were new."""
    from fovtui.protocols.design import read_design
    from fovtui.protocols.run.loop import Run

    with Run(read_design(Path(design))) as planned:
        planned.find_models()
        for note in planned.notes:
            warnings.warn(with_flags(note), stacklevel=3)
        with Study(Path(study or planned.design.run.get("study", "fovtui.db"))) as opened:
            return _start(planned, opened)


def _start(planned: "Run", study: Study) -> int:
    from fovtui.formats.coco_search18.reference import adopt_reference
    from fovtui.protocols.run.tasks import RunListener

    class Warns(RunListener):
        def told(self, message: str) -> None:
            warnings.warn(with_flags(message), stacklevel=2)

    result = planned.start(study, Warns())
    if not planned.shard:
        adopt_reference(study)
    if result.failed:
        warnings.warn(f"{count(result.failed, 'episode')} failed. The study holds the reasons.", stacklevel=4)
    return result.made


@_named_as_arguments()
def tables(
    study: StrPath = "fovtui.db", *, searchers: Sequence[str] = (), conditions: Sequence[str] = (), all: bool = False
) -> dict[str, "pd.DataFrame"]:
    """The tables that `fovtui export --format csv` writes. With `all`, also what the report does not measure."""
    from fovtui.formats import exporter

    with Study(Path(study), create=False) as opened:
        return exporter.tables(opened, as_names(searchers), as_names(conditions), everything=all)


@_named_as_arguments()
def report(study: StrPath = "fovtui.db", **options: Any) -> "Report":
    """The analysis. Options are those of `fovtui report`, such as searcher, condition, by, field and all."""
    from fovtui.reporting.report import build_report

    with Study(Path(study), create=False) as opened:
        return build_report(opened, **options)
