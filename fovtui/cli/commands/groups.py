"""`fovtui groups`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fovtui.cli.options import DEFAULT_STUDY, StudyOption, open_existing
from fovtui.cli.output import confirm, print_table, say
from fovtui.errors import InputError
from fovtui.text import count, printable

if TYPE_CHECKING:
    from fovtui.study.groups import StoredSearcher
    from fovtui.study.store import Study

app = typer.Typer(help="List a study's groups of episodes, and show, rename, hide or remove one.")
LabelArgument = Annotated[str, typer.Argument(metavar="LABEL")]


def _find(study: "Study", label: str) -> "StoredSearcher":
    from fovtui.study.groups import find_group, list_groups

    return find_group(list_groups(study), label)


@app.callback(invoke_without_command=True)
def default(context: typer.Context, study: StudyOption = DEFAULT_STUDY) -> None:
    context.obj = study
    if not context.invoked_subcommand:
        list_(context, study)


@app.command("list")
def list_(context: typer.Context, study: StudyOption = DEFAULT_STUDY) -> None:
    """Show each group's label, episodes and conditions."""
    from fovtui.study.groups import list_groups

    with open_existing(context, study) as opened:
        groups = list_groups(opened)
    rows = [
        (
            group.label,
            group.searcher.kind,
            f"{group.episodes:,}",
            ", ".join(group.conditions),
            "hidden" if group.hidden else "",
        )
        for group in groups
    ]
    if rows:
        print_table([("label", "kind", "episodes", "conditions", ""), *rows], right=[2])
    else:
        say("This study has no episodes yet. `fovtui run`, `play` and `import` add some.")


@app.command()
def show(
    context: typer.Context,
    label: LabelArgument,
    other: Annotated[str | None, typer.Argument(metavar="[OTHER]", help="To compare with; else the nearest.")] = None,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Show a group's settings, what differs from another's, and its prompt."""
    from fovtui.study import groups
    from fovtui.study.groups import describe

    with open_existing(context, study) as opened:
        every = groups.list_groups(opened)
        group = groups.find_group(every, label)
        beside = groups.find_group(every, other) if other else groups.neighbour(group, every)
        sheet = describe(opened, group, beside)
    print_table(sheet.facts)
    if sheet.origin:
        print("\nLast opened with")
        print_table([(f"  --{name.replace('_', '-')}", value) for name, value in sheet.origin])
    if beside:
        print(printable(f"\nDiffers from {beside.label}"))
        print_table([(f"  {name}", here, f"against {there}") for name, here, there in sheet.differences])
    if sheet.prompt_changes:
        print(printable("\n    ".join(["  prompt (+ only here, - only there)", *sheet.prompt_changes])))
    if sheet.prompt:
        print(printable(f"\nPrompt\n\n{sheet.prompt}"))


@app.command()
def rename(
    context: typer.Context,
    old: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Give a group another label. It still resumes."""
    from fovtui.study import groups

    with open_existing(context, study) as opened:
        groups.rename(opened, _find(opened, old), new)
    say(f"{old} is now {new.strip()}.")


@app.command()
def hide(context: typer.Context, label: LabelArgument, study: StudyOption = DEFAULT_STUDY) -> None:
    """Leave a group out of reports and exports. `export --all` and JSON Lines still hold it."""
    from fovtui.study.groups import set_hidden

    with open_existing(context, study) as opened:
        set_hidden(opened, _find(opened, label), True)
    say(f"{label} is left out of reports and exports. `fovtui groups restore` undoes this.")


@app.command()
def restore(context: typer.Context, label: LabelArgument, study: StudyOption = DEFAULT_STUDY) -> None:
    """Bring a hidden group back."""
    from fovtui.study.groups import set_hidden

    with open_existing(context, study) as opened:
        set_hidden(opened, _find(opened, label), False)
    say(f"{label} is in reports and exports.")


@app.command()
def rm(
    context: typer.Context,
    label: LabelArgument,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Delete a group's episodes, for good."""
    from fovtui.study.groups import remove

    with open_existing(context, study) as opened:
        group = _find(opened, label)
        what = printable(f"{group.label} and its {count(group.episodes, 'episode')}")
        confirm(f"remove {what}", yes)
        remove(opened, group)
    say(f"Removed {what}.")


@app.command()
def design(
    context: typer.Context,
    every: Annotated[bool, typer.Option("--all", help="All that were run, the latest last.")] = False,
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Print the study's latest run as a design file."""
    from fovtui.protocols.design import kept_designs

    with open_existing(context, study) as opened:
        kept = kept_designs(opened)
    if not kept:
        raise InputError("This study holds no design. `fovtui run` keeps each one that it runs.")
    print(printable("\n# ----\n\n".join(kept if every else kept[-1:])), end="")
