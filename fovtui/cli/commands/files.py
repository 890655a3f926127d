"""The commands that read and write files: `import`, `export` and `glimpse`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fovtui.cli.options import DEFAULT_STUDY, StudyOption, TargetOption, takes, was_typed
from fovtui.cli.output import progress_display, say
from fovtui.errors import InputError
from fovtui.formats.registry import WRITABLE
from fovtui.options import ImportOptions, Values
from fovtui.search.conditions import ON_SCREEN_DEFAULT
from fovtui.search.episode import FoundFixation
from fovtui.text import count


@takes(typed=ImportOptions.declared())
def import_(
    typed: Values,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", show_default=False)],
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Add scanpaths from elsewhere to the study.

    Reads an eye tracker's table of fixations, COCO-Search18 JSON, a scanpath model's predictions, the paper's released
    data, fovtui's own exports, and other study files, such as the shards of a run. All of it is imported or none, and
    nothing twice.
    """
    from fovtui.formats.importer import import_files
    from fovtui.study.store import Study

    options = ImportOptions(**typed)
    with Study(study) as opened, progress_display(in_bytes=False) as progress:
        try:
            result = import_files(opened, files, options, progress)
        except InputError as error:
            raise InputError(f"{error} Nothing was imported.") from error
    for line in result.summary(study), *result.notes:
        say(line)


_FORMAT_HELP = " ".join(f"{name}: {each.summary}." for name, each in WRITABLE.items())
_ONLY_FOR = {
    "table": ("--table", ["csv"]),
    "everything": ("--all", ["csv"]),
    "scenes": ("--scenes", ["gif", "png"]),
    "target": ("--target", ["gif", "png"]),
    "found_fixation": ("--found-fixation", ["coco-search18"]),
}


def export(
    invocation: typer.Context,
    format_: Annotated[
        Literal[tuple(WRITABLE)] | None,  # type: ignore[valid-type]
        typer.Option(
            "--format", case_sensitive=False, help=f"{_FORMAT_HELP} By default from the output's suffix, else csv."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="PATH", help="A file, or a folder for all the CSV tables. Default: stdout."
        ),
    ] = None,
    searcher: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this searcher. Repeatable.")] = None,
    condition: Annotated[list[str] | None, typer.Option(metavar="C", help="Only this condition. Repeatable.")] = None,
    episode: Annotated[list[int] | None, typer.Option(metavar="ID", help="Only this episode. Repeatable.")] = None,
    trial: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this trial: its picture's name, or PICTURE:TARGET.")
    ] = None,
    table: Annotated[
        Literal["episodes", "fixations", "trials", "steps"] | None,
        typer.Option(help="For csv: the one table to write. Default: episodes."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="For csv: also the episodes that the report does not measure.")
    ] = False,
    scenes: Annotated[
        str | None, typer.Option(metavar="SET", help="For gif and png: a set that holds the picture.")
    ] = None,
    target: TargetOption = None,
    found_fixation: Annotated[
        FoundFixation, typer.Option(case_sensitive=False, help="For coco-search18: as in report.")
    ] = "moved",
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Write the study's episodes as tables, JSON or pictures."""
    from fovtui.formats import exporter
    from fovtui.formats.outputs import Export, check_output
    from fovtui.stimuli.sets import load_set
    from fovtui.study.filters import select
    from fovtui.study.store import Study

    output = None if output == Path("-") else output
    if output:
        check_output(output, study)
    chosen = format_ or exporter.format_for(output)
    for name, (flag, formats) in _ONLY_FOR.items():
        if was_typed(invocation, name) and chosen not in formats:
            say(f"{flag} is for {' and '.join(formats)}, and was not used.")
    trials = load_set(scenes, target).trials if scenes else ()
    with Study(study, create=False) as opened:
        selection = select(opened, searcher or (), condition or (), episode or (), trial)
        wanted = Export(output, selection, table, found_fixation, everything, trials)
        written, left_out = exporter.write(opened, chosen, wanted)
    if left_out:
        say(f"Left out {count(left_out, 'episode')} that the report does not score. csv with --all has them.")
    if written.path:
        say(f"Wrote {count(written.episodes, 'episode')} to {written.path}.")


def glimpse(
    picture: Annotated[Path, typer.Argument(metavar="PICTURE")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.png", help="Where to save the glimpse.")],
    at: Annotated[
        str, typer.Option(metavar="X,Y", help="The fixation, in fractions of the frame from its top left.")
    ] = "0.5,0.5",
    condition: Annotated[
        str, typer.Option("--condition", "-c", metavar="C", help="Such as gist-16 or crop.")
    ] = ON_SCREEN_DEFAULT,
) -> None:
    """Save a picture as it looks from one fixation, at 1680x1050."""
    from fovtui import api
    from fovtui.formats.outputs import output as safely

    try:
        x, y = map(float, at.strip("()[] ").replace(",", " ").split())
    except ValueError:
        raise InputError(f"--at takes two fractions of the frame, such as 0.3,0.6; not {at!r}.") from None
    if output.suffix.lower() not in (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"):
        raise InputError(f"Cannot tell a picture format from the name {output}. End it in .png.")
    if output.exists() and picture.exists() and output.samefile(picture):
        raise InputError(f"{output} is the picture itself. Choose another name for the glimpse.")
    image = api.glimpse(picture, (x, y), condition)
    with safely(output) as draft:
        image.save(draft, quality=95, compress_level=1)
