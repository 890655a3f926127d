"""What the commands share: flags made from declared options, and the study that they open."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from fovtui.errors import InputError
from fovtui.options import Option, RunOptions, Values, as_list

if TYPE_CHECKING:
    from fovtui.study.store import Study

Function = Callable[..., None]

DEFAULT_STUDY = Path("fovtui.db")
StudyOption = Annotated[
    Path,
    typer.Option("--study", envvar="FOVTUI_STUDY", metavar="FILE", help="The file that holds all that is recorded."),
]
GraphicsOption = Annotated[
    Literal["auto", "kitty", "sixel", "half-cells"],
    typer.Option(envvar="FOVTUI_GRAPHICS", case_sensitive=False, help="How pictures are drawn."),
]
TargetOption = Annotated[str | None, typer.Option(metavar="NAME", help=RunOptions.declared()["target"].help)]


def takes(**groups: Mapping[str, Option]) -> Callable[[Function], Function]:
    """Gives a command a flag for each of these options. The parameter of a group's name gets those that were typed.

    In the group `sweeps`, an option that makes a group may be repeated.
    """

    def with_flags(command: Function) -> Function:
        own = inspect.signature(command, eval_str=True).parameters
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for name, each in own.items() if name not in groups]
        flags = {
            group: [each for each in options.values() if each.name not in own or each.name in groups]
            for group, options in groups.items()
        }
        parameters += [_flag(each, sweep=group == "sweeps") for group, options in flags.items() for each in options]

        @functools.wraps(command)
        def gathering(**values: Any) -> None:
            typed = {group: _parsed(options, values) for group, options in flags.items()}
            command(**values, **typed)

        gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return gathering

    return with_flags


def _flag(option: Option, *, sweep: bool) -> inspect.Parameter:
    flags, text, kind = option.flags or (f"--{option.key}",), option.help, cast(Any, str)
    if option.kind is bool:
        kind = bool
        flags = flags if option.flags or option.default is False else (f"--{option.key}/--no-{option.key}",)
    elif option.many or (sweep and option.makes_group):
        kind, text = list[str], f"{text} Repeatable."
    if shown := option.unset or (
        option.default and option.kind is not bool and ", ".join(map(str, as_list(option.default)))
    ):
        text += f"  [default: {shown}]"
    annotation = Annotated[kind | None, typer.Option(*flags, metavar=option.metavar or None, help=text)]  # type: ignore[valid-type]
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _parsed(options: Sequence[Option], values: Values) -> Values:
    """Takes these options out of `values`."""
    return {
        option.name: [*map(option.parse, given)] if isinstance(given, list) else option.parse(given)
        for option in options
        if (given := values.pop(option.name)) not in (None, [])
    }


def was_typed(context: typer.Context, name: str) -> bool:
    """Whether an option's value comes from the command line, and not from its default or the environment."""
    return getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE"


def open_existing(context: typer.Context, path: Path) -> "Study":
    """The study of a command with actions. --study may come before or after the action."""
    from fovtui.study.store import Study

    return Study(path if was_typed(context, "study") or not context.obj else context.obj, create=False)


def _refuse_repeats(command: TyperCommand | TyperGroup, context: Any, arguments: list[str]) -> None:
    """No option is dropped: one that is no list is refused when it is given twice."""
    _, _, given = command.make_parser(context).parse_args(list(arguments))
    for option, times in Counter(given).items():
        if isinstance(option, TyperOption) and not option.multiple:
            before_action = context.parent and was_typed(context.parent, option.name or "")
            if times > 1 or before_action:
                flags = " or ".join([option.opts[0], *option.secondary_opts])
                raise InputError(f"{flags} is given more than once, and this command takes only one. Leave one out.")


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_repeats(self, ctx, args)
        return super().parse_args(ctx, args)


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_repeats(self, ctx, args)
        return super().parse_args(ctx, args)


def refuse_repeats(app: typer.Typer) -> None:
    """In every command of the app, at any depth."""
    app.info.cls = _Commands
    for command in app.registered_commands:
        command.cls = command.cls if command.cls and issubclass(command.cls, Command) else Command
    for group in app.registered_groups:
        if group.typer_instance:
            refuse_repeats(group.typer_instance)
