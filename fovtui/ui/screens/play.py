"""Play: a participant's pilot session. Outside practice, nothing here shows how a trial went."""

import asyncio
import re
from dataclasses import replace

from textual.app import ComposeResult
from textual.content import Content as Words

from fovtui.errors import FovtuiError
from fovtui.formats.animation import path_until
from fovtui.protocols.pilot.design import PilotDesign, stored_design
from fovtui.protocols.pilot.session import BREAK_EVERY, join, pictures_to_come
from fovtui.study.participants import has_joined
from fovtui.study.records import Record
from fovtui.text import count
from fovtui.ui.screens.session import SessionScreen
from fovtui.ui.widgets.chrome import plain

_TASK = """\
Each trial names an object. It is in the scene half of the time. Find it, or decide that it is not there, as quickly \
and as accurately as you can."""


def _unwrapped(text: str) -> str:
    """Join the lines that an editor broke, which would be ragged in a page of another width."""
    return re.sub(r"(?m)^(.{55,100})\n(?=[^\W\d_])", r"\1 ", text.replace("\r\n", "\n"))


def _feedback(record: Record) -> Words:
    target, right = record.trial.target, record.right
    truth = f"The {target} is in the green box." if record.trial.present else f"There is no {target} here."
    return plain(f"✓ Right. {truth}", "$success") if right else plain(f"✗ Not right. {truth}", "$error")


class PlayScreen(SessionScreen):
    def __init__(self, design: PilotDesign, participant: str) -> None:
        super().__init__("play")
        self.design, self.participant, self.least_size = design, participant, design.least_size
        self.search.time_limit = design.time_limit
        self._take_width(design)

    def _take_width(self, design: PilotDesign | None) -> None:
        if design and isinstance(design.scene_width, int):
            self.search.scene_width = design.scene_width

    def compose(self) -> ComposeResult:
        self._terminal = self.app.terminal
        if self.design.display == "half-cells":
            self.app.terminal = replace(self._terminal, renderer="half-cells", reads_files=False)
        yield from super().compose()

    def on_unmount(self) -> None:
        self.app.terminal = self._terminal

    async def conduct(self) -> None:
        try:
            await self._conduct()
        except FovtuiError:
            # The cause may name the file of a picture that is still to come.
            await self.page(plain("This session cannot go on. Please call the experimenter."), r="show the reason")
            raise

    async def _conduct(self) -> None:
        study, design, who = self.app.study, self.design, self.participant
        self.bar.set(who)
        welcome = ""
        if has_joined(study, who):
            if not (to_come := len(pictures_to_come(study, who))):
                await self.page(plain(f"{who} has already finished. Someone new needs a new ID."), escape="leave")
                return
            welcome = f"Welcome back, {who}: {count(to_come, 'trial')} to go. If you are not {who}, press esc.\n\n"
        elif design.consent:
            await self.page(plain(_unwrapped(design.consent)), y="I agree", escape="I do not agree")
        task = _unwrapped(design.instructions) if design.instructions else _TASK
        if design.time_limit:
            task += f"\n\nYou have {design.time_limit:g} s for each trial."
        await self.instruct(who, welcome + task)
        to_do = await asyncio.to_thread(join, study, design, who, self.search.widest_to_hold())
        self._take_width(stored_design(study))
        self.check_size()
        await self.settled()
        practice = [record for record in to_do if record.role == "practice"]
        trials = to_do[len(practice) :]
        await self._practise(practice)
        done = rested = design.trials - len(trials)
        for index, record in enumerate(trials):
            progress = f" {done} done, {count(design.trials - done, 'trial')} to go."
            new_block = design.order == "blocked" and index and record.condition != trials[index - 1].condition
            if new_block or (done - rested >= BREAK_EVERY and design.trials - done > 3):
                text = plain("Take a break.", "bold") + progress
                await self.page(text + "\n\nThe next scenes will look different." if new_block else text, c="continue")
                rested = done
            done += 1
            self.bar.set(self.participant, f"trial {done}/{design.trials}")
            await self.cue(
                record, "Practice is over. From now on there is no feedback." if practice and not index else ""
            )
            await self.trial()
        self.bar.set(self.participant, "finished")
        await self.page(plain("That was the last trial. Thank you.", "bold") + " Everything is saved.", escape="leave")

    async def _practise(self, records: list[Record]) -> None:
        for number, planned in enumerate(records, 1):
            self.bar.set(self.participant, f"practice {number}/{len(records)}")
            await self.cue(planned, "This is practice. The object may or may not be there.")
            record = await self.trial()
            self.heading.update(_feedback(record), layout=False)
            await self.search.reveal(path_until(record, len(record.episode.fixations) - 1))
            await self.wait_for(c="continue")
            self.search.hide()
