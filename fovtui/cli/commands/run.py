"""`fovtui run`: a whole design, without the interface."""

import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from fovtui.cli.options import DEFAULT_STUDY, StudyOption, takes, was_typed
from fovtui.cli.output import StatusLine, progress_display, say
from fovtui.errors import InputError
from fovtui.options import MODEL, MODEL_OPTIONS, RunOptions, Values
from fovtui.text import count, printable


def _show_prompt(asked: bool) -> None:
    if asked:
        from fovtui.searchers.prompted.prompts import Prompts

        sys.stdout.write(f"{Prompts()}\n")
        raise typer.Exit


@takes(sweeps={"model": MODEL} | MODEL_OPTIONS, typed=RunOptions.declared())
def run(
    invocation: typer.Context,
    sweeps: Values,
    typed: Values,
    file: Annotated[
        Path | None, typer.Argument(metavar="[DESIGN]", help="A design file. Options that you type override it.")
    ] = None,
    searchers: Annotated[
        list[str] | None,
        typer.Option("--searcher", metavar="NAME", help="Only this [searchers.NAME] of the design. Repeatable."),
    ] = None,
    study: StudyOption = DEFAULT_STUDY,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count the work. Nothing is loaded or written.")] = False,
    show_prompt: Annotated[
        bool, typer.Option("--show-prompt", callback=_show_prompt, is_eager=True, help="Print the built-in prompts.")
    ] = False,
) -> None:
    """Run models × trials × conditions × seeds, or a design file. Running it again resumes."""
    from fovtui.formats.coco_search18.reference import adopt_reference
    from fovtui.protocols.design import Design, read_design
    from fovtui.protocols.run.loop import Run
    from fovtui.protocols.run.tasks import RunListener
    from fovtui.study.store import Study

    class Display(RunListener):
        def told(self, message: str) -> None:
            line.clear()
            say(message)

        def reported(self, title: str, text: str) -> None:
            self.told(f"{title}: {text}")

        def status(self, text: str, done: int = 0, total: int | None = None) -> None:
            line.show(text, done, total)

    if file and "model" in sweeps:
        raise InputError("Give a design file or --model, not both. In the file, a model is a [searchers.NAME] table.")
    design = read_design(file) if file else Design(searchers=[{}] if "model" in sweeps else [])
    design = design.only(searchers) if searchers else design
    design = replace(design, run=design.run | typed, searchers=[each | sweeps for each in design.searchers])
    study = study if was_typed(invocation, "study") else design.run.get("study", study)

    with Run(design) as planned:
        for note in planned.notes:
            say(note)
        if dry_run:
            with Study(study) if study.exists() else nullcontext() as existing:
                print(
                    printable("\n".join([planned.size, *(f"{work.title}: {work}" for work in planned.count(existing))]))
                )
            return
        with progress_display() as downloading:
            planned.find_models(downloading)
        try:
            with Study(study) as opened, StatusLine() as line:
                say(planned.size)
                result = planned.start(opened, Display())
                if not planned.shard:
                    adopt_reference(opened)
        except KeyboardInterrupt:
            say("Stopped. Every finished episode is saved, and the same command resumes.")
            raise
    if result.failed:
        say(f"{count(result.failed, 'episode')} failed. The study holds the reasons; --retry-failed runs them again.")
    # Double quotes are the only ones that every shell, cmd.exe included, understands.
    where = "" if study == DEFAULT_STUDY else f' --study "{study}"' if " " in str(study) else f" --study {study}"
    say("Merge the shards with `fovtui import`." if planned.shard else f"See the results with `fovtui report{where}`.")
