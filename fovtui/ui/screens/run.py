"""Run: a design as a form, then its cost, and then its progress with the glimpse in hand."""

import asyncio
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from fovtui.errors import InputError
from fovtui.options import MODEL, MODEL_OPTIONS, NAME, RunOptions
from fovtui.protocols.attempt import SearcherAttempt
from fovtui.protocols.design import Design
from fovtui.protocols.run.loop import Run, time_two_episodes
from fovtui.protocols.run.tasks import RunListener
from fovtui.protocols.run.work import Work
from fovtui.search.foveation import Glimpse, Scene
from fovtui.search.marks import scanpath
from fovtui.study.participants import note_sighting
from fovtui.study.records import Record
from fovtui.text import count, duration
from fovtui.ui.graphics.picture import PictureView
from fovtui.ui.graphics.raster import Layers
from fovtui.ui.screens.forms import (
    FILE_BINDINGS,
    FILE_KEYS,
    FORM_KEYS,
    DesignScreen,
    JobScreen,
    field_of,
    fields_of,
    model_fields,
    notes,
    write_prompt,
)
from fovtui.ui.widgets.chrome import Dialog, keys, plain
from fovtui.ui.widgets.form import Field, FieldDialog

# The fields that are shown from the start, in their order. So are any others that have a value.
_USUAL = "scenes", "condition", "seeds", "limit", "name", "model", "prompt", "thinking", "temperature"


class RunScreen(DesignScreen):
    HELP = f"""\
Every searcher searches every trial under every condition, once for each seed. Several values in one field, with commas
between, are a **sweep**: each makes a group. A run that was stopped resumes, and the study remembers its last design.

{FORM_KEYS}\
| `r` | Go on to the run, which first tells its cost |
| `a` `d` | Add a copy of this searcher; delete this searcher from the form |
| `p` | Write a prompt for this searcher |
| `o` | Show every option, or only the usual ones |
{FILE_KEYS}"""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "run", "run", tooltip="see the cost, then run"),
        Binding("a", "add", "add", tooltip="add a searcher"),
        Binding("p", "prompt", "prompt", tooltip="write a prompt for this searcher"),
        Binding("o", "all", "more", tooltip="show every option, or the usual ones"),
        *FILE_BINDINGS,
        Binding("d", "delete", "delete", tooltip="delete this searcher"),
    ]

    def __init__(self) -> None:
        super().__init__("run")
        self._all = False

    def on_mount(self) -> None:
        self.form.show(self.draft.searchers[0], "model")

    def _shown(self, fields: list[Field]) -> list[Field]:
        usual = [field for name in _USUAL for field in fields if field.option.name == name]
        others = [field for field in fields if field.option.name not in _USUAL]
        return usual + [field for field in others if self._all or field.value is not None]

    def rows(self) -> Sequence[Field | str]:
        rows: list[Field | str] = ["Design", *self._shown(fields_of(RunOptions, self.draft.run))]
        for number, values in enumerate(self.draft.searchers, 1):
            fields = [field_of(NAME, values), field_of(MODEL, values), *model_fields(values, sweeps=True)]
            rows += [f"Searcher {number}", *self._shown(fields)]
        return rows

    def _design(self) -> Design:
        if not self.draft.models():
            raise InputError("Choose a ⟨model⟩, or load a design file.")
        return deepcopy(self.draft)

    async def summary(self) -> Content:
        run = await asyncio.to_thread(Run, self._design())
        return plain(f"{run.size}   ") + keys(r="see the cost, then run") + notes(run.notes)

    @property
    def _searcher(self) -> dict[str, Any]:
        """The one that is highlighted, or else the last."""
        field, searchers = self.form.field, self.draft.searchers
        return field.values if field and field.values is not self.draft.run else searchers[-1]

    def action_all(self) -> None:
        self._all = not self._all
        self.form.show()

    @work
    async def action_add(self) -> None:
        added = {name: value for name, value in self._searcher.items() if name != "name"}
        if await self.app.push_screen_wait(FieldDialog(Field(NAME, added))):
            self.draft.searchers.append(added)
            self.form.changed(added, "model")

    @work
    async def action_delete(self) -> None:
        gone, searchers = self._searcher, self.draft.searchers
        number = next(number for number, each in enumerate(searchers, 1) if each is gone)
        question = f"Searcher {number} leaves this form. Any episodes that it made stay in the study."
        if await self.app.push_screen_wait(Dialog("Delete?", question, confirm="delete")):
            searchers[:] = [each for each in searchers if each is not gone] or [{}]
            self.form.changed()

    @work
    async def action_prompt(self) -> None:
        values = self._searcher
        await write_prompt(self.app, Field(MODEL_OPTIONS["prompt"], values))
        self.form.changed(values, "prompt")

    @work
    async def action_run(self) -> None:
        self.app.push_screen(RunningScreen(self._design()))


_SECONDS_A_GLIMPSE = 0.5  # at the least, since drawing takes a core from the model


def _about(seconds: float) -> str:
    return "under a minute" if seconds < 60 else f"about {duration(seconds)}"


class _Follower(RunListener):
    """Tells the screen how the run goes, from the run's threads."""

    def __init__(self, screen: "RunningScreen") -> None:
        self._screen = screen

    def told(self, message: str) -> None:
        self._screen.say(message, style="$warning")

    def reported(self, title: str, text: str) -> None:
        self._screen.say(text, title)

    def status(self, text: str, done: int = 0, total: int | None = None) -> None:
        self._screen.report(text, done, total)

    def stepping(self, attempt: SearcherAttempt) -> None:
        self._screen.latest = attempt.record, attempt.scene


class RunningScreen(JobScreen):
    HELP = """\
The time is judged by each searcher's own episodes in this study, and leaves out downloading and loading. Every finished
episode is saved at once, so stopping loses only the one in hand.

| Key | Does |
|---|---|
| `enter` | Start, or resume |
| `t` | Time two episodes of each searcher that has none yet. They are not stored |
| `esc` | Stop, or go back |
| `v` | Hide or show the glimpse. A picture that you were shown counts as seen in your duels |
| `r` `e` | Open the results, or the episodes |
"""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "run('start')", "start"),
        Binding("enter", "run('resume')", "resume"),
        Binding("t", "time", "time it", tooltip="time two episodes of each new searcher"),
        Binding("v", "view", "glimpse", tooltip="hide or show the glimpse"),
        Binding("r", "open('results')", "results"),
        Binding("e", "open('episodes')", "episodes"),
    ]

    def __init__(self, design: Design) -> None:
        super().__init__("run")
        self._design, self._seconds = design, list[float | None]()  # each model's, where they are known
        self.latest: tuple[Record, Scene] | None = None
        self._drawn: object = None
        self._enter_will: str | None = "start"  # or "resume", or None once the run is done
        self._picture, self._cue = PictureView(), Static(classes="line centered")
        self._live, self._viewing = Vertical(self._cue, self._picture, id="live"), True

    def body(self) -> Iterator[Widget]:
        yield self.messages
        yield self._live

    def on_mount(self) -> None:
        self._lay_out()
        self._follow_glimpses()
        retry = keys(enter="try to run", esc="back")
        self.start(self._count, stopped=retry, failed=retry)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "time":
            return not self.busy and None in self._seconds
        if action == "view":
            return self.busy
        if action == "run":
            return not self.busy and parameters == (self._enter_will,)
        return not self.busy if action == "open" else super().check_action(action, parameters)

    def _count(self, cancel: threading.Event) -> Content:
        self.report("Counting the work")
        with Run(self._design) as run:
            works = run.count(self.app.study, cancel)
            self.say(" ".join([f"{run.size}.", *run.notes]))
            self._seconds = [self._cost(each, run.jobs(each)) for each in works]
        if all(each.is_done for each in works):
            return plain("Nothing is left to do.   ") + keys(r="results", esc="back")
        return self._total()

    def _cost(self, left: Work, jobs: int) -> float | None:
        text, seconds = f"{left}.", left.seconds(jobs)
        if seconds is None:
            text += " Its time is not known yet."
        elif left.tasks:
            text += f" That takes {_about(seconds)}, judging by {count(len(left.samples), 'episode')}."
        self.say(text[0].upper() + text[1:], left.title)
        return seconds

    def _total(self) -> Content:
        if None in self._seconds:
            return plain("Ready.   ") + keys(enter="start", t="time it first")
        return plain(f"Ready: {_about(sum(filter(None, self._seconds)))} in all.   ") + keys(enter="start")

    @contextmanager
    def _found(self, cancel: threading.Event) -> Iterator[Run]:
        self.app.host.unload()  # The run loads its own models, which need the memory.
        with Run(self._design) as run:
            run.find_models(self.report, cancel)
            yield run

    def action_time(self) -> None:
        def job(cancel: threading.Event) -> Content:
            with self._found(cancel) as run:
                seconds = []
                for left in run.count(self.app.study, cancel):
                    if (known := left.seconds(run.jobs(left))) is None:
                        time_two_episodes(left, _Follower(self), cancel)
                        # They ran alone. A server may keep that pace for several, but a local model's batch is slower.
                        known = self._cost(
                            left, run.options.jobs if left.searchers[0].identity.settings.get("served") else 1
                        )
                    seconds.append(known)
            self._seconds = seconds
            return self._total()

        self.start(job, stopped=self._total(), failed=self._total())

    def action_run(self, _verb: str) -> None:
        def job(cancel: threading.Event) -> Content:
            with self._found(cancel) as run:
                result = run.start(self.app.study, _Follower(self), cancel)
            if result.failed:
                failed = count(result.failed, "episode")
                self.say(
                    f"{failed} failed. Episodes gives the reasons; ⟨retry_failed⟩ runs them again.", style="$error"
                )
            self._enter_will = None
            return plain("Done.   ", "$success") + keys(r="results", e="episodes", esc="back")

        self._seconds, self._enter_will = [], "resume"
        self.messages.remove_children()  # The counts are about to be out of date.
        saved = plain("Every finished episode is saved.   ") + keys(enter="resume", esc="back")
        self.start(job, stopped=plain("Stopped. ") + saved, failed=plain("Failed. ", "$error") + saved)

    def _lay_out(self) -> None:
        self._live.display = bool(self._viewing and self.latest)
        self.messages.set_class(not self._live.display, "alone")

    def action_view(self) -> None:
        self._viewing = not self._viewing
        self._picture.clear()
        self._drawn = None
        self._lay_out()

    @work(group="glimpses")
    async def _follow_glimpses(self) -> None:
        app = self.app
        while True:
            await asyncio.sleep(_SECONDS_A_GLIMPSE)
            latest = self.latest
            if not (latest and self._viewing and self.is_active) or latest is self._drawn:
                continue
            self._drawn, (record, scene) = latest, latest
            fixations = record.episode.fixations
            await asyncio.to_thread(note_sighting, app.study, app.state.participant, scene.key)
            self._lay_out()
            where = plain(f"   {record.condition} · seed {record.rater}", "$text-muted")
            self._cue.update(
                Content.assemble("Find: ", plain(record.trial.target, "bold $accent"), where), layout=False
            )
            glimpse = Glimpse(scene, record.condition, fixations[-1])
            await app.show({self._picture: Layers(glimpse.image, scanpath(fixations))})

    def action_open(self, name: str) -> None:
        self.app.open_screen(name)
