"""Check: can this model do the task, and how fast?"""

import threading
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.content import Content

from fovtui.errors import InputError
from fovtui.options import MODEL, CheckOptions, ModelOptions
from fovtui.searchers.base import Origin
from fovtui.searchers.registry import BASELINES
from fovtui.ui.screens.forms import FORM_KEYS, FormScreen, JobScreen, field_of, fields_of, model_fields
from fovtui.ui.widgets.chrome import keys, plain
from fovtui.ui.widgets.form import Field


class CheckScreen(FormScreen):
    HELP = f"""\
A check finds out within minutes whether a model sees the target, can point at it, follows the protocol, and how long a
study would take. It stores nothing.

{FORM_KEYS}| `c` | Start the check |
"""
    BINDINGS: ClassVar[list[BindingType]] = [Binding("c", "check", "check", tooltip="start the check")]

    def __init__(self) -> None:
        super().__init__("check")
        state = self.app.state
        self._model = state.options.given
        self._values = state.scene_values
        if state.model and state.model not in BASELINES:
            self._model["model"] = state.model

    def rows(self) -> Sequence[Field | str]:
        own = fields_of(CheckOptions, self._values)
        return ["Check", field_of(MODEL, self._model), *own, "The model's options", *model_fields(self._model)]

    def _chosen(self) -> Origin:
        options = dict(self._model)
        if "model" not in options:
            raise InputError("Choose a ⟨model⟩.")
        return Origin(options.pop("model"), ModelOptions(**options))

    async def summary(self) -> Content:
        minutes = CheckOptions(**self._values).minutes
        return plain(f"{self._chosen().model}, for at most {minutes:g} min. Nothing is stored.   ") + keys(c="check")

    @work
    async def action_check(self) -> None:
        self.app.push_screen(CheckingScreen(self._chosen(), CheckOptions(**self._values)))


class CheckingScreen(JobScreen):
    HELP = "The findings come one by one, and the verdict last. `↑` `↓` scroll, and `esc` stops or goes back."

    def __init__(self, origin: Origin, options: CheckOptions) -> None:
        super().__init__("check")
        self._origin, self._options = origin, options

    def on_mount(self) -> None:
        self.bar.set(self._origin.model)
        back = keys(esc="back")
        self.start(self._check, stopped=plain("Stopped.   ") + back, failed=plain("Failed.   ", "$error") + back)

    def _check(self, cancel: threading.Event) -> Content:
        from fovtui.protocols.check.procedure import check

        self.report(f"Opening {self._origin.model}")
        self.app.host.unload()  # The check loads its own copy, which needs the memory.
        told = partial(self.say, style="$text-muted")
        findings = check(
            self._origin, self._options, status=self.report, told=told, progress=self.report, cancel=cancel
        )
        with closing(findings):
            for finding in findings:
                self.say(
                    "\n".join(finding.lines), finding.topic.capitalize(), "bold" if finding.topic == "verdict" else ""
                )
        return plain("Done.   ", "$success") + keys(esc="back")
