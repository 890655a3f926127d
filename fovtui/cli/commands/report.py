"""`fovtui report`."""

import atexit
import gc
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from fovtui.cli.options import DEFAULT_STUDY, StudyOption, takes
from fovtui.cli.output import say
from fovtui.errors import InputError
from fovtui.options import ReportOptions, Values


@takes(typed=ReportOptions.declared())
def report(
    typed: Values,
    form: Annotated[
        Literal["table", "json", "csv", "html", "svg", "pdf"] | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="Default: by the ending of -o, else table. svg and pdf save the figures.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="PATH", help="A file; or a folder, for every CSV table or every figure."
        ),
    ] = None,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Measure the study: did the conditions matter, and do models search like people?

    --gate --found-fixation always gives the paper's own conventions.
    """
    gc.set_threshold(200_000)  # a report makes many objects and drops few; looking for cycles took a tenth of its time
    atexit.register(gc.freeze)  # nor need they be looked for on the way out
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the report has its own threads; these would only spin
    from fovtui.reporting.report import build_report, choose_format
    from fovtui.study.store import Study

    kind = choose_format(form, output)
    if kind == "html" and not output and sys.stdout.isatty():
        raise InputError("Name the file to write, such as -o report.html.")
    with Study(study, create=False) as opened:
        made = build_report(opened, **typed)
    if kind != "table" or output:  # the tables on screen carry the notes themselves
        for note in made.notes:
            say(note)
    if kind in ("html", "svg", "pdf"):
        say("Drawing the figures…")
    if output:
        files = made.save(output, kind)
        say(f"Wrote {files[0]}." if files == [output] else f"Wrote {len(files)} files in {output}.")
    else:
        made.print(kind)
