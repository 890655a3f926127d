"""The worker's parts run in this process, and a from-scratch evaluation to hold them against."""

import ctypes

import jinja2
import numpy as np

from fovtui.engines.base import Request
from fovtui.engines.local.process import KeyedMessage, LoadOptions, PictureKey, Query
from fovtui.engines.local.worker.job import Job
from fovtui.engines.local.worker.model import LoadedModel
from fovtui.engines.local.worker.native import llama, mtmd
from fovtui.engines.local.worker.scheduler import Scheduler
from fovtui.engines.weights.gguf import metadata


class Direct(Job):
    """Has the pixels at hand, and keeps what would be streamed."""

    def __init__(self, messages=()):
        super().__init__(0, stream=True)
        self.pictures = {each.picture.digest: each.picture for each in messages if each.picture}
        self.events = []

    def send(self, message):
        self.events.append(message)

    def fetch(self, picture):
        return self.pictures[picture.digest].image.tobytes()


def open_session(files, context=4096, lanes=1):
    return LoadedModel(LoadOptions(files.model, files.projector, context, 1, 0, 1024, 0, lanes))


def turns(messages):
    return tuple(
        KeyedMessage(each.role, each.text, each.picture and PictureKey(each.picture.digest, *each.picture.image.size))
        for each in messages
    )


def reply(session, messages, task=None, **settings):
    scheduler, task = Scheduler(session), task or Direct(messages)
    scheduler.add(Query(0, turns(messages), Request((), **settings), stream=True), task)
    while scheduler.busy:
        scheduler.advance()
    if isinstance(task.events[-1], Exception):
        raise task.events[-1]
    return task.events[-1]


def logits(session, messages, thinking=False, task=None):
    with session.prompt(turns(messages), thinking) as (path, _):
        return session.evaluator.logits(path, task or Direct(messages))


def from_scratch(session, files, messages, thinking=False):
    """Renders, tokenises, encodes and evaluates the whole history in a new context, by llama.cpp's own helpers."""
    marker, model = mtmd.mtmd_default_marker().decode(), llama.llama_get_model(session.context.handle)
    template = jinja2.Environment(trim_blocks=True, lstrip_blocks=True).from_string(
        metadata(files.model)["tokenizer.chat_template"]
    )
    prompt = template.render(
        messages=[{"role": each.role, "content": marker * bool(each.picture) + each.text} for each in messages],
        add_generation_prompt=True,
        enable_thinking=thinking,
        bos_token="<bos>",
    ).encode()
    images = [np.array(each.picture.image) for each in messages if each.picture]
    bitmaps = [mtmd.mtmd_bitmap_init(*image.shape[1::-1], np.ctypeslib.as_ctypes(image.ravel())) for image in images]
    vision_settings = mtmd.mtmd_context_params_default()
    vision_settings.n_threads, vision_settings.use_gpu, vision_settings.warmup = 1, False, False
    vision = mtmd.mtmd_init_from_file(bytes(files.projector), model, vision_settings)
    context, chunks = llama.llama_init_from_model(model, session.context.parameters), mtmd.mtmd_input_chunks_init()
    text = ctypes.byref(mtmd.mtmd_input_text(prompt, len(prompt), False, True))
    assert not mtmd.mtmd_tokenize(vision, chunks, text, (ctypes.c_void_p * len(images))(*bitmaps), len(images))
    size, after = llama.llama_n_ubatch(context), ctypes.byref(llama.llama_pos())
    assert not mtmd.mtmd_helper_eval_chunks(vision, context, chunks, 0, 0, size, True, after)
    result = np.ctypeslib.as_array(llama.llama_get_logits_ith(context, -1), (session.vocabulary.size,)).copy()
    tokens = mtmd.mtmd_helper_get_n_tokens(chunks)
    for bitmap in bitmaps:
        mtmd.mtmd_bitmap_free(bitmap)
    mtmd.mtmd_input_chunks_free(chunks)
    llama.llama_free(context)
    mtmd.mtmd_free(vision)
    return result, tokens
