"""The commands that draw in the terminal: `fovtui` itself, `watch`, `duel`, `play` and `doctor`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fovtui.cli.options import DEFAULT_STUDY, GraphicsOption, StudyOption, takes, was_typed
from fovtui.cli.output import print_table, progress_display, say
from fovtui.errors import InputError
from fovtui.options import MODEL_OPTIONS, ModelOptions, PilotOptions, Values, WatchOptions
from fovtui.search.conditions import parse_condition

if TYPE_CHECKING:
    from fovtui.stimuli.sets import SceneSet
    from fovtui.study.store import Study
    from fovtui.ui.app import AppState
    from fovtui.ui.graphics.terminal import Terminal

_WATCH = WatchOptions.declared()
PictureArgument = Annotated[
    Path | None, typer.Argument(metavar="[PICTURE]", help="One picture of your own, with --target.")
]


@takes(chosen={name: _WATCH[name] for name in ("scenes", "target")})
def home(
    context: typer.Context,
    chosen: Values,
    study: StudyOption = DEFAULT_STUDY,
    graphics: GraphicsOption = "auto",
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A terminal lab for foveated visual search. With no command, it opens the home screen."""
    if version:
        from importlib import metadata

        print(f"fovtui {metadata.version('fovtui')}")
        raise typer.Exit
    if context.invoked_subcommand:
        for name in ("study", "scenes", "target", "graphics"):
            if was_typed(context, name):
                raise InputError(f"Put --{name} after the command: fovtui {context.invoked_subcommand} --{name} …")
        return

    from fovtui.study.store import Study
    from fovtui.ui.app import AppState
    from fovtui.ui.graphics.terminal import detect
    from fovtui.ui.screens.home import HomeScreen

    terminal = detect(graphics)
    state = AppState(_open_set(WatchOptions(**chosen)) if chosen else None, condition_chosen=False)
    with Study(study) as opened:
        _open_app(opened, HomeScreen, state, terminal)


@takes(typed=_WATCH, model_options=MODEL_OPTIONS)
def watch(
    typed: Values,
    model_options: Values,
    picture: PictureArgument = None,
    episode: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Make a stored episode again. Options that you type replace its own."),
    ] = None,
    trial: Annotated[str | None, typer.Option(metavar="IMAGE:TARGET", help="Begin with this trial.")] = None,
    paused: Annotated[bool, typer.Option("--paused", help="Wait for a key before the first step.")] = False,
    study: StudyOption = DEFAULT_STUDY,
    graphics: GraphicsOption = "auto",
) -> None:
    """Watch a model search, one glimpse at a time."""
    from fovtui.protocols.watch import repeat_of, trial_number
    from fovtui.study.store import Study
    from fovtui.ui.graphics.terminal import detect
    from fovtui.ui.screens.models import ModelsScreen
    from fovtui.ui.screens.watch import WatchScreen

    terminal, scenes, label = detect(graphics), None, None
    if episode:
        with Study(study, create=False) as opened:
            again = repeat_of(opened, episode, model=typed.get("model"), **model_options)
        if not (picture or trial or typed.keys() & {"scenes", "target"}):
            scenes = again.scenes
        elif not (picture or trial or "target" in typed):
            trial = f"{again.trial.image}:{again.trial.target}"
        typed = {"condition": again.condition, "seed": again.seed} | typed | {"model": again.origin.model}
        model_options, label = again.origin.options.given, again.origin.label
    state = _state(picture, typed, ModelOptions(**model_options), scenes)
    state.label = label
    if trial:
        state.trial = trial_number(state.scene_set().trials, trial)
    with Study(study) as opened:
        _open_app(opened, lambda: ModelsScreen(lambda: WatchScreen(running=not paused), ask=False), state, terminal)


@takes(typed=_WATCH, model_options=MODEL_OPTIONS)
def duel(
    typed: Values,
    model_options: Values,
    picture: PictureArgument = None,
    participant: Annotated[str, typer.Option(metavar="ID", help="Who takes on the model.")] = "you",
    study: StudyOption = DEFAULT_STUDY,
    graphics: GraphicsOption = "auto",
) -> None:
    """Search the same trials as a model, and compare scanpaths."""
    from fovtui.study.participants import participant_id
    from fovtui.study.store import Study
    from fovtui.ui.graphics.terminal import detect
    from fovtui.ui.screens.duel import DuelScreen
    from fovtui.ui.screens.models import ModelsScreen

    terminal = detect(graphics)
    state = _state(picture, typed, ModelOptions(**model_options))
    with Study(study) as opened:
        state.participant = participant_id(opened, participant)
        _open_app(opened, lambda: ModelsScreen(DuelScreen, ask=False), state, terminal)


@takes(typed=PilotOptions.declared())
def play(
    context: typer.Context,
    typed: Values,
    participant: Annotated[str, typer.Option(metavar="ID", help="Such as P01, not a name. The same ID resumes.")],
    design_file: Annotated[
        Path | None,
        typer.Option("--design", metavar="FILE", help="A design file, whose [pilot] table has the options below."),
    ] = None,
    graphics: GraphicsOption = "auto",
    study: StudyOption = DEFAULT_STUDY,
) -> None:
    """Run a participant's pilot session.

    The first to take part fixes the design in the study. Later ones need only --participant.
    """
    from fovtui.protocols.pilot.design import fix_design, read_asked, stored_design
    from fovtui.study.participants import has_joined, list_participants, participant_id
    from fovtui.study.store import Study
    from fovtui.ui.app import AppState
    from fovtui.ui.graphics.terminal import detect
    from fovtui.ui.screens.play import PlayScreen

    typed |= {} if graphics == "auto" else {"graphics": graphics}
    if design_file:
        from fovtui.protocols.design import read_design

        written = read_design(design_file)
        typed = written.shared | written.pilot | typed
        study = study if was_typed(context, "study") else written.run.get("study", study)
    asked = read_asked(typed)
    terminal = detect(typed.get("graphics", "auto"))
    for note in asked["scenes"].notes if "scenes" in asked else ():
        say(note)
    with Study(study) as opened:
        participant = participant_id(opened, participant)
        design = fix_design(opened, asked, terminal.display, say)
        _open_app(opened, lambda: PlayScreen(design, participant), AppState(), terminal)
        done = sum(person.finished for person in list_participants(opened) if person.id == participant)
        joined, design = has_joined(opened, participant), stored_design(opened) or design
    if joined:
        say(f"{participant} has finished {done} of {design.trials} trials. `fovtui participants` lists everyone.")
    else:
        say(f"{participant} did not take part, so this session stored nothing about them.")
    say(f"The pilot: {design}.")


def doctor(graphics: GraphicsOption = "auto") -> None:
    """Show what this terminal and machine can do, and what to change."""
    from fovtui.ui.doctor import advice, findings, sample_picture
    from fovtui.ui.graphics.terminal import detect, is_terminal

    terminal = detect(graphics) if is_terminal() else None
    if terminal:
        print(sample_picture(terminal), flush=True)
    print_table(list(findings(terminal).items()))
    print("", *advice(terminal), sep="\n")


def _open_set(options: WatchOptions) -> "SceneSet":
    from fovtui.stimuli.sets import load_set

    scenes = load_set(options.scenes, options.target)
    for note in scenes.notes:
        say(note)
    return scenes


def _state(
    picture: Path | None, typed: Values, model_options: ModelOptions, scenes: "SceneSet | None" = None
) -> "AppState":
    """Check all that was asked for, and download the model, while problems can still be plain messages."""
    from fovtui.searchers.base import Origin
    from fovtui.searchers.registry import find_searchers
    from fovtui.ui.app import AppState

    if picture and "scenes" in typed:
        raise InputError("Give a picture or --scenes, not both.")
    options = replace(WatchOptions(**typed), scenes=str(picture)) if picture else WatchOptions(**typed)
    state = AppState(scenes or _open_set(options), options.model, model_options, parse_condition(options.condition))
    state.seed, state.server = options.seed, model_options.server
    if options.model:
        with progress_display() as progress:
            find_searchers(Origin(options.model, model_options), progress=progress)[0].close()
    return state


def _open_app(study: "Study", start: Callable[[], Any], state: "AppState", terminal: "Terminal") -> None:
    from fovtui.ui.app import FovtuiApp

    corrected = state.use_scenes(study, state.scenes) if state.scenes else None
    if corrected:
        say(corrected)  # for after the app, too
    app = FovtuiApp(study, start, state, terminal, corrected)
    app.run()
    if app.failure:
        raise app.failure
    if app.return_code:
        raise typer.Exit(app.return_code)
