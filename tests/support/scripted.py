"""An engine whose replies a test writes."""

import re

from fovtui.engines.base import Engine, Event, Reply, ignore
from fovtui.errors import Cancelled
from fovtui.protocols.design import Design
from fovtui.protocols.run.loop import Run
from fovtui.protocols.run.tasks import RunListener
from fovtui.searchers.prompted.model import PromptedModel
from fovtui.searchers.prompted.settings import Settings


class ScriptedEngine(Engine):
    """`script` is a list of answers, or a function from a request to one. An exception is raised instead of said."""

    identity = provenance = None

    def __init__(self, script):
        answers = None if callable(script) else iter(script)
        self.script = (lambda request: next(answers)) if answers else script
        self.identity = {"model_sha256": "scripted"}
        self.provenance = {"device": "CPU", "threads": 1, "context_tokens": 10_000}
        self.requests = []

    def reply(self, request, listen=ignore, cancel=None):
        if cancel and cancel.is_set():
            raise Cancelled
        self.requests.append(request)
        answer = self.script(request)
        if isinstance(answer, BaseException):
            raise answer
        if isinstance(answer, Reply):
            return answer
        listen(Event("answer", answer))
        tokens = sum(
            len(re.findall(r"\w+", message.text)) + 100 * bool(message.picture) for message in request.messages
        )
        return Reply("", answer, answer, "stop", tokens, len(answer.split()), {"total": 0.0})

    def load(self, listen=ignore, cancel=None, jobs=1):
        pass

    def close(self):
        pass


def scripted_model(script, **settings):
    return PromptedModel("scripted", ScriptedEngine(script), Settings(**{"glimpse_size": 64} | settings))


def run_searchers(study, searchers, listener=None, cancel=None, **options):
    """One model's searchers through the run loop, as many at once as `jobs` says."""
    run = Run(Design({name: value for name, value in options.items() if name != "jobs"}))
    run.models.append(searchers)
    run.jobs = lambda work: options.get("jobs", 1)
    return run.start(study, listener, cancel)


class Heard(RunListener):
    def __init__(self):
        self.messages, self.reports, self.news = [], [], []

    def told(self, message):
        self.messages.append(message)

    def reported(self, title, text):
        self.reports.append(f"{title}: {text}")

    def status(self, text, done=0, total=None):
        self.news.append(text)
