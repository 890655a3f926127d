"""`fovtui check`: can this model do the task, and how fast?"""

import json
import shutil
import textwrap
from contextlib import closing
from typing import Annotated, Any

import typer

from fovtui.cli.options import takes
from fovtui.cli.output import StatusLine, progress_display, say
from fovtui.options import MODEL_OPTIONS, CheckOptions, ModelOptions, Values
from fovtui.text import printable, with_flags

_MARGIN = 14


def flagged(facts: Any) -> Any:
    """The facts, with each setting that their texts name written as a flag."""
    if isinstance(facts, dict):
        return {name: flagged(value) for name, value in facts.items()}
    if isinstance(facts, list):
        return [flagged(value) for value in facts]
    return with_flags(facts) if isinstance(facts, str) else facts


def _laid_out(topic: str, lines: tuple[str, ...]) -> str:
    width = min(shutil.get_terminal_size((110, 24)).columns - 1, 120) - _MARGIN
    texts = [printable(with_flags(line)) for line in lines]
    rows = [row for text in texts for row in textwrap.wrap(text, max(width, 20), break_on_hyphens=False)]
    heading = typer.style(topic.capitalize().ljust(_MARGIN), bold=True)
    gap = "\n" if topic == "verdict" else ""
    return gap + heading + ("\n" + " " * _MARGIN).join(rows)


@takes(typed=CheckOptions.declared(), model_options=MODEL_OPTIONS)
def check(
    typed: Values,
    model_options: Values,
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL", help="A catalog name, owner/repo[:QUANT], a .gguf file or its folder, or a served name."
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as one JSON object.")] = False,
) -> None:
    """Find out in minutes whether a model can do the task, and how fast."""
    from fovtui.protocols.check import procedure
    from fovtui.searchers.base import Origin

    origin, report = Origin(model, ModelOptions(**model_options)), dict[str, Any]()
    with progress_display() as downloading, StatusLine() as line:
        made = procedure.check(origin, CheckOptions(**typed), status=line.show, told=say, progress=downloading)
        with closing(made):
            for finding in made:
                line.clear()
                typer.echo(_laid_out(finding.topic, finding.lines), err=as_json)
                report |= finding.facts if finding.topic == "model" else {finding.topic: flagged(finding.facts)}
    if as_json:
        print(json.dumps(report, indent=2))
