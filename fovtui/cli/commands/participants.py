"""`fovtui participants`."""

from typing import Annotated

import typer

from fovtui.cli.options import DEFAULT_STUDY, StudyOption, open_existing
from fovtui.cli.output import confirm, print_table, say
from fovtui.text import count

app = typer.Typer(help="List participants, exclude one from the measures, or erase one.")
IdArgument = Annotated[str, typer.Argument(metavar="ID")]


@app.callback(invoke_without_command=True)
def default(context: typer.Context, study: StudyOption = DEFAULT_STUDY) -> None:
    context.obj = study
    if not context.invoked_subcommand:
        list_(context, study)


@app.command("list")
def list_(context: typer.Context, study: StudyOption = DEFAULT_STUDY) -> None:
    """Show each participant's progress and accuracy."""
    from fovtui.protocols.pilot.design import stored_design
    from fovtui.study.participants import list_participants

    with open_existing(context, study) as opened:
        design, people = stored_design(opened), list_participants(opened)
    say(
        f"The pilot: {design}." if design else "This study has no pilot yet. `fovtui play --participant ID` starts one."
    )
    rows = [("participant", "row", "finished", "lost", "accuracy", "duels", "")]
    for person in people:
        finished = f"{person.finished}/{design.trials}" if design else str(person.finished)
        accuracy = f"{person.right / person.finished:.0%}" if person.finished else "-"
        row = "-" if person.number is None or not design else str(person.number % len(design.conditions) + 1)
        excluded = "excluded" if person.excluded else ""
        if person.reason:
            excluded += f": {person.reason}"
        rows.append((person.id, row, finished, str(person.lost), accuracy, str(person.duels), excluded))
    if people:
        print_table(rows, right=range(1, 6))


@app.command()
def exclude(
    context: typer.Context,
    participant: IdArgument,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept in the study.")] = "",
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Leave a participant out of the measures. Nothing is deleted."""
    from fovtui.study.participants import set_excluded

    with open_existing(context, study) as opened:
        set_excluded(opened, participant, True, reason)
    say(f"{participant} is left out of the measures. `fovtui participants include {participant}` undoes this.")


@app.command()
def include(context: typer.Context, participant: IdArgument, study: StudyOption = DEFAULT_STUDY) -> None:
    """Count an excluded participant again."""
    from fovtui.study.participants import set_excluded

    with open_existing(context, study) as opened:
        set_excluded(opened, participant, False)
    say(f"{participant} counts in the measures.")


@app.command()
def erase(
    context: typer.Context,
    participant: IdArgument,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Delete all of a participant's data, for good."""
    from fovtui.study import participants

    with open_existing(context, study) as opened:
        participant = participants.enrolled_id(opened, participant)
        confirm(f"erase all of {participant}'s data", yes)
        erased = participants.erase(opened, participant)
    say(f"Erased {participant} and {count(erased, 'episode')}. Copies and exports made earlier still hold them.")
