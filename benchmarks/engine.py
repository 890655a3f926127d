"""Step 10 of an episode with ten different glimpses: fovtui's engine against llama-cpp-python's stock chat handler.

Both get the starter model's files, the same conversation, grammar and threads, and flash attention.
The stock handler starts afresh on every call, so only its last step is run. Usage: engine.py [STEP]
"""

import base64
import io
import sys
import time

from llama_cpp import Llama, LlamaGrammar, llama_log_callback, mtmd_cpp
from llama_cpp.llama_chat_format import MTMDChatHandler

from fovtui.engines.base import Message, Picture, Request
from fovtui.engines.local.engine import LocalEngine
from fovtui.engines.machine import default_threads
from fovtui.engines.weights import library
from fovtui.search.foveation import Glimpse
from fovtui.search.frame import Point
from fovtui.searchers.prompted.coordinates import Coordinates
from fovtui.searchers.prompted.prompts import Prompts, about
from fovtui.stimuli.images import open_scene
from fovtui.stimuli.sets import named_trials

COORDINATES = Coordinates.named("0-1")
CONTEXT = 8192
SILENCE = llama_log_callback(lambda *_: None)


def episode(steps):
    """The request of each step, along a fixed scanpath."""
    trial, prompts = named_trials("objects")[0], Prompts().asking_in(COORDINATES)
    messages, requests = [Message("system", prompts.system)], []
    for step in range(steps):
        x, y = (0.5 + 0.37 * step) % 1, (0.5 + 0.23 * step) % 1
        if step:
            messages.append(Message("assistant", f"LOOK: x={x:.2f}, y={y:.2f}"))
        glimpse = Glimpse(open_scene(trial), "gist-16", Point(1680 * x, 1050 * y))
        messages.append(Message("user", about(prompts.turn, trial.target), Picture(glimpse.image(1024))))
        requests.append(Request(tuple(messages), grammar=COORDINATES.directive_grammar))
    return requests


def ours(files, requests):
    with LocalEngine(files, context=CONTEXT) as engine:
        reply = [engine.reply(request) for request in requests][-1]
        megabytes = engine.memory_bytes / 1e6
    split = ", ".join(f"{phase} {reply.seconds[phase]:.2f}" for phase in ("encode", "prefill", "generate"))
    print(f"fovtui         {reply.seconds['total']:6.2f} s  ({split}; {reply.reuse}; {megabytes:.0f} MB)")
    return reply.seconds["total"]


def stock(files, request):
    def parts(message):
        if not message.picture:
            return message.text
        message.picture.image.save(file := io.BytesIO(), "BMP")
        address = "data:image/bmp;base64," + base64.b64encode(file.getvalue()).decode()
        return [{"type": "image_url", "image_url": {"url": address}}, {"type": "text", "text": message.text}]

    mtmd_cpp.mtmd_helper_log_set(SILENCE, None)
    threads, handler = default_threads(), MTMDChatHandler(str(files.projector), verbose=False)
    settings = {"n_threads": threads, "n_threads_batch": threads, "n_gpu_layers": -1, "flash_attn": True}
    model = Llama(str(files.model), chat_handler=handler, n_ctx=CONTEXT, verbose=False, **settings)
    model.create_chat_completion([{"role": "user", "content": "Hello"}], max_tokens=1)  # loads the projector
    messages = [{"role": message.role, "content": parts(message)} for message in request.messages]
    started = time.perf_counter()
    model.create_chat_completion(
        messages,
        grammar=LlamaGrammar.from_string(request.grammar),
        **{name: getattr(request, name) for name in ("seed", "temperature", "top_p", "top_k", "min_p", "max_tokens")},
    )
    seconds = time.perf_counter() - started
    model.close()
    print(f"stock handler  {seconds:6.2f} s")
    return seconds


def main():
    step = int(sys.argv[1]) if sys.argv[1:] else 10
    files, requests = library.resolve("smolvlm-256m"), episode(step)
    print(f"Step {step}, {files.name} with {files.projector.name}, {default_threads()} threads")
    fast = ours(files, requests)
    print(f"ratio          {stock(files, requests[-1]) / fast:6.1f} times")


if __name__ == "__main__":
    main()
