"""Duel: a person and the model search the same trial, and then see both scanpaths."""

import asyncio
from functools import partial

from textual.app import ComposeResult
from textual.content import Content as Words
from textual.widgets import Static

from fovtui.analysis.measures.similarity import scanmatch
from fovtui.formats.animation import path_until
from fovtui.protocols.watch import Duel, check_pilot_unspoilt
from fovtui.search.marks import SERIES, Mark
from fovtui.searchers.base import for_trial
from fovtui.study.participants import enrol
from fovtui.study.records import Record
from fovtui.ui.screens.session import SessionScreen
from fovtui.ui.widgets.chrome import plain
from fovtui.ui.widgets.transcript import verdict_line

_REPEAT = "You have seen this picture, so it stays out of the measures."


class DuelScreen(SessionScreen):
    def __init__(self, *, this_trial: bool = False) -> None:
        """With `this_trial`, one duel on the trial that Watch has just shown."""
        super().__init__("duel")
        self._this_trial = this_trial
        self._result = Static(id="result")
        self.score = [0, 0]

    def extras(self) -> ComposeResult:
        yield self._result

    async def conduct(self) -> None:
        state, study, searcher = self.app.state, self.app.study, self.app.host.searcher
        assert searcher
        self.bar.set(f"{state.participant} against {searcher.identity.title} · {state.condition}")
        trials = state.scene_set().trials
        check_pilot_unspoilt(study, state.participant, trials)
        await self.instruct(state.participant, "The model searches each scene while you do, unseen.")
        state.participant = enrol(study, state.participant)
        duel = Duel(study, searcher, state.participant, state.condition, state.seed, self.app.terminal.display)
        while True:
            record = duel.next_record([trials[state.trial % len(trials)]] if self._this_trial else trials, state.trial)
            state.trial = trials.index(record.trial)
            for_trial(searcher, record.trial)  # a refusal comes before the person has searched
            rival = asyncio.ensure_future(self.app.host.run(partial(duel.model_episode, record.trial)))
            try:
                await self.cue(record, _REPEAT if record.role == "repeat" else "")
                record = await self.trial()
                if not rival.done():
                    self.show_page(plain(f"{searcher.identity.name} is still searching…"))
                await self._compare(record, await rival)
            finally:
                rival.cancel()
            await self.wait_for(c="back to Watch" if self._this_trial else "next trial", escape="leave")
            if self._this_trial:
                return
            state.trial += 1
            self.search.hide()
            self._result.display = False
            await self.settled()

    async def _compare(self, *records: Record) -> None:
        names = records[0].rater, records[1].searcher.title
        scanpaths: list[Mark] = []
        verdicts = []
        for index, (record, name) in enumerate(zip(records, names, strict=True)):
            self.score[index] += bool(record.right)
            verdicts.append(plain(f"━━ {name}  ", "bold rgb({},{},{})".format(*SERIES[index])) + verdict_line(record))
            # The person's path is drawn last, so that a model's long one cannot bury it.
            scanpaths[:0] = path_until(record, len(record.episode.fixations) - 1, SERIES[index])
        self._result.update(Words("\n").join(verdicts))
        self._result.display = True
        self.hide_page()
        state = self.app.state
        self.bar.set(f"{names[0]} against {names[1]} · {state.condition}", "right: {} – {}".format(*self.score))
        alike = f"   ScanMatch {scanmatch(*(record.episode.scanpath() for record in records)):.2f} (1 is the same path)"
        self.heading.update(Words.assemble("Find: ", plain(records[0].trial.target, "bold $accent"), alike))
        await self.settled()
        await self.search.reveal(scanpaths)
