"""Serves jobs until standard input closes."""

import os
import queue
import sys
import threading
import time
import traceback
from typing import IO, Any
from weakref import WeakValueDictionary

from fovtui.engines.local import process
from fovtui.engines.local.process import Pixels, Query
from fovtui.engines.local.worker.job import Job
from fovtui.errors import FovtuiError

_SECONDS_TO_FREE = 1


def listen(pipe: IO[bytes], out: IO[bytes], inbox: "queue.SimpleQueue[Any]") -> None:
    """Runs beside the work, so that a cancellation or the parent's death is seen while llama.cpp computes."""
    jobs: WeakValueDictionary[int, Job] = WeakValueDictionary()
    for message in process.receive(pipe):
        if isinstance(message, Query):
            jobs[message.number] = job = Job(message.number, out, message.stream)
            inbox.put((message, job))
        elif isinstance(message, Pixels):
            jobs.get(message.number, Job(0)).pixels.put(message.data)
        else:
            jobs.get(message.number, Job(0)).cancel()
    for job in list(jobs.values()):
        job.cancel()
    inbox.put(None)
    time.sleep(_SECONDS_TO_FREE)
    os._exit(0)


def main() -> None:
    # Whatever native code prints goes to the log, not into the messages.
    out, pipe = os.fdopen(os.dup(1), "wb"), sys.stdin.buffer
    os.dup2(2, 1)
    if (options := next(process.receive(pipe), None)) is None:
        return
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()

    from fovtui.engines.local.worker.model import LoadedModel
    from fovtui.engines.local.worker.scheduler import Scheduler

    # Only now: on Windows, loading a library waits for another thread's read of standard input.
    threading.Thread(target=listen, args=(pipe, out, inbox), daemon=True).start()
    try:
        model = LoadedModel(options)
    except FovtuiError as error:
        Job(0, out).send(error)
        return
    Job(0, out).send(model.provenance)
    scheduler = Scheduler(model)
    while True:
        if scheduler.busy and inbox.empty():
            scheduler.advance()
        elif task := inbox.get():
            scheduler.add(*task)
        else:
            break
    model.close()


if __name__ == "__main__":
    try:
        main()
    except Exception:
        traceback.print_exc()
        os._exit(1)
    # An ordinary exit would wait for the thread that reads, and Metal aborts in its destructors.
    os._exit(0)
