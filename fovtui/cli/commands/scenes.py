"""`fovtui scenes`"""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from fovtui.cli.options import Command, TargetOption
from fovtui.cli.output import print_table, progress_display, say
from fovtui.errors import InputError
from fovtui.text import count

app = typer.Typer(help="List, download and generate sets of scenes.", no_args_is_help=True)


@app.command("list")
def list_(
    sets: Annotated[
        list[str] | None, typer.Argument(metavar="SET...", help="Your own sets, to check and count.")
    ] = None,
    scenes: Annotated[list[str] | None, typer.Option("--scenes", metavar="SET", help="The same, as an option.")] = None,
    target: TargetOption = None,
) -> None:
    """Show the built-in sets, or check your own, with their counts."""
    from fovtui.stimuli import paper
    from fovtui.stimuli.drawn.classic import DISPLAYS
    from fovtui.stimuli.drawn.objects import OBJECTS
    from fovtui.stimuli.drawn.table import CREDIT
    from fovtui.stimuli.sets import BUILT_IN, PAPER, load_set, named_trials

    built_in = {OBJECTS: CREDIT} | {name: display.about for name, display in DISPLAYS.items()}
    rows = [("set", "trials", "present", "absent", "unscored", "targets", "")]
    for spec in [*(sets or ()), *(scenes or ())] or ((OBJECTS, PAPER) if target else BUILT_IN):
        if spec == PAPER:
            name, trials, about = spec, named_trials(spec, target), f"COCO-Search18 photographs. {paper.state()}"
        else:
            loaded = load_set(spec, target)
            for note in loaded.notes:
                say(note)
            name, trials, about = loaded.name, loaded.trials, built_in.get(loaded.spec, "")
        present, absent, unscored = (f"{sum(t.present is kind for t in trials):,}" for kind in (True, False, None))
        targets = len({trial.target for trial in trials})
        rows.append((name, f"{len(trials):,}", present, absent, unscored, f"{targets:,}", about))
    print_table(rows, right=range(1, 6))


@app.command()
def pull(
    name: Annotated[str, typer.Argument(metavar="SET", help="paper")],
    source: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="FOLDER", help="Official archives or unpacked files that you have, or a mirror's URL."
        ),
    ] = None,
    pictures: Annotated[bool, typer.Option(help="A report needs only the scanpaths and boxes.")] = True,
) -> None:
    """Get the paper's 285 trials and their eye-tracker scanpaths from COCO-Search18."""
    from fovtui.formats.coco_search18.pull import TERMS, pull_paper
    from fovtui.stimuli import paper

    if name.lower() != "paper":
        raise InputError(f"Only the paper set can be pulled, not {name!r}. The others need no download.")
    say(TERMS)
    with progress_display() as downloading, progress_display(in_bytes=False) as counting:
        notes = pull_paper(source, downloading, counting if pictures else None)
    for note in notes:
        say(note)
    say(f"The set is in {paper.folder()}. Reports on these trials now have its eye movements as their reference.")
    if pictures:
        say("Try: fovtui watch --scenes paper")


class _SeveralSetSizes(Command):
    """Reads `--set-size 3 6` and `--set-size 3,6` as `--set-size 3 --set-size 6`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in args:
            if word.startswith("--set-size="):
                option, _, word = word.partition("=")
                spread.append(option)
            if "--set-size" not in spread[-2:] or not re.fullmatch(r"\d[\d, ]*", word):
                spread.append(word)
                continue
            for size in re.findall(r"\d+", word):
                spread += [size] if spread[-1] == "--set-size" else ["--set-size", size]
        return super().parse_args(ctx, spread)


@app.command(cls=_SeveralSetSizes)
def generate(
    folder: Annotated[Path | None, typer.Argument(metavar="FOLDER", help="Default: scenes-SEED.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FOLDER", help="The same, as an option.")
    ] = None,
    display: Annotated[
        str, typer.Option(metavar="KIND", help="objects, feature, conjunction or t-among-l.")
    ] = "objects",
    set_size: Annotated[
        list[int] | None,
        typer.Option(metavar="N...", help="Items in a scene. Default: 32 objects, or 3 6 12 18 in the other displays."),
    ] = None,
    number: Annotated[
        int | None,
        typer.Option(
            "--count", min=1, max=100_000, help="Scenes, half with their target. Default: 24 a set size, at least 48."
        ),
    ] = None,
    object_size: Annotated[
        int | None, typer.Option(help="A middling object's side, in pixels. 30 are one degree. Default: 130.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same scenes. Default: a fresh one.")] = None,
) -> None:
    """Draw new scenes, which no model has met, into a folder that --scenes takes."""
    import secrets

    from fovtui.stimuli.sets import generate_set

    if folder and output:
        raise InputError(f"Name one folder, not both {folder} and {output}.")
    seed = secrets.randbelow(10**9) if seed is None else seed
    folder = folder or output or Path(f"scenes-{seed}")
    with progress_display(in_bytes=False) as progress:
        drawn = generate_set(folder, display.lower(), number, set_size or (), object_size, seed, progress)
    say(f"Drew {count(drawn, 'scene')} with seed {seed}. Try: fovtui play --participant P01 --scenes {folder}")
