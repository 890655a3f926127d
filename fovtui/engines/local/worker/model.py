"""A loaded model, and its replies."""

import platform
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from cachetools import LRUCache

from fovtui.engines.base import ContextFull, Reply, Request
from fovtui.engines.local import sizing
from fovtui.engines.local.process import KeyedMessage, LoadOptions, PictureKey
from fovtui.engines.local.worker import kernels, native
from fovtui.engines.local.worker.batches import Batch, plan
from fovtui.engines.local.worker.context import Context, Extent, Logits
from fovtui.engines.local.worker.evaluator import Evaluator, Path
from fovtui.engines.local.worker.generation import SAMPLERS, Generation, grammar_for, sampler_for
from fovtui.engines.local.worker.job import Job
from fovtui.engines.local.worker.native import llama
from fovtui.engines.local.worker.template import Template, Vocabulary
from fovtui.engines.local.worker.vision import Tile, Vision
from fovtui.engines.machine import usable_memory
from fovtui.engines.weights import gguf
from fovtui.engines.weights.gguf import metadata, tensors
from fovtui.errors import InputError
from fovtui.search.frame import glimpse_shape

_CHARACTERS_PER_TOKEN = 16  # far above any real text; a longer conversation is refused without tokenising it
_SIDE_OF_TOKEN = 28  # pixels, where a projector's header does not tell; the least in the catalog

ReplySteps = Generator[Path, Logits, Reply]  # yields a conversation, and is sent the logits that follow it


class LoadedModel:
    def __init__(self, options: LoadOptions) -> None:
        native.start()
        fields, shards = metadata(options.model), gguf.shards(options.model)
        listed = {name: tensor for shard in shards for name, tensor in tensors(shard).items()}
        weights = sum(shard.stat().st_size for shard in shards)
        footprint = sizing.Footprint.of(fields, weights, options.projector.stat().st_size)
        gpu = native.gpu() if options.gpu_layers != 0 else None
        room = sizing.Room(usable_memory(), gpu.memory, gpu.shared) if gpu else sizing.Room(usable_memory())
        size = options.glimpse_size
        glimpse = PictureKey("", *glimpse_shape(size))

        parameters = llama.llama_model_default_params()
        parameters.n_gpu_layers = _gpu_layers(options, footprint, room, glimpse)
        parameters.use_extra_bufts = bool(gpu) or kernels.repacks(listed, options.thinking_budget)
        if parameters.use_extra_bufts and not gpu and 2 * weights < room.main:
            parameters.load_mode = llama.LLAMA_LOAD_MODE_NONE  # a mapped file would stay beside the repacked copy
        self._model = llama.llama_model_load_from_file(str(options.model).encode(), parameters)
        if not self._model:
            raise native.load_failure(options.model)
        self.vision = Vision(options, self._model, on_gpu=bool(gpu))
        self.vocabulary = Vocabulary(self._model)
        if not (source := fields.get("tokenizer.chat_template")):
            raise InputError(
                f"{options.model.name} has no chat template. Choose the model's instruction-tuned edition."
            )
        self.template = Template(source, self.vocabulary)

        glimpse_tokens, _ = self._measure(glimpse)
        wanted = sizing.wanted_tokens(footprint, glimpse_tokens, options.thinking_budget)
        glimpse_bytes = 4 * glimpse_tokens * self.vision.width
        allotment = sizing.allot(footprint, room, parameters.n_gpu_layers, wanted, glimpse_bytes, options.context)
        self.capacity, budgets = allotment.tokens, allotment.budgets
        # A sliding window reuses its cells out of order.
        shares = kernels.all_quantised(listed) and not llama.llama_model_n_swa(self._model)
        extent = Extent(
            # A model with these factors places its tokens differently in a short context, so it starts at full size.
            first=self.capacity if "rope_factors_long.weight" in listed else sizing.FIRST_TOKENS,
            tokens=self.capacity,
            largest_tile=self._measure(PictureKey("", size, size))[1] * 5 // 4,  # other shapes round to other grids
            lanes=min(options.lanes, allotment.conversations) if shares else 1,
        )
        self.context = Context(self._model, self.vision, extent, options.threads, bool(gpu))
        self.rows = kernels.rows_alike(self.context) if extent.lanes > 1 else 1  # the most lanes in one batch
        if extent.lanes > 1 and self.rows == 1:  # the lanes could share no batch
            self.context.close()
            self.context = Context(self._model, self.vision, replace(extent, lanes=1), options.threads, bool(gpu))
        self.vision.embeddings = LRUCache(budgets.embeddings, lambda embedding: embedding.nbytes)
        self.evaluator = Evaluator(self.context, budgets)
        self.provenance: dict[str, Any] = {
            "engine": "llama.cpp",
            "llama_cpp_python": llama.__version__,
            "build": llama.llama_print_system_info().decode().strip(" |"),
            "platform": platform.platform(),
            "device": gpu.name if gpu else "CPU",
            "threads": options.threads,
            "gpu_layers": parameters.n_gpu_layers,
            "context_tokens": self.capacity,
            "context_limit": allotment.limit,
            "replies_at_once": self.context.lanes,
            "replies_in_a_batch": self.rows,
            "glimpse_tokens": glimpse_tokens,
            "glimpse_grid": self.vision.grid(glimpse),
            "can_think": self.template.can_think,
            "samplers": list(SAMPLERS),
            "cache_bytes": asdict(budgets),
            "model_parameters": native.settings(parameters),
            "context_parameters": native.settings(self.context.parameters),
            "projector_parameters": native.settings(self.vision.parameters),
        }

    @contextmanager
    def prompt(
        self, turns: Sequence[KeyedMessage], thinking: bool, *, without_twin: bool = False
    ) -> Iterator[tuple[list[Batch], str]]:
        """The conversation's batches, and the text that it ends on."""
        if sum(len(turn.text) for turn in turns) > _CHARACTERS_PER_TOKEN * self.capacity:
            raise self._full()
        parts = self.template.render(turns, thinking)
        with self.vision.layout(parts) as laid_out:
            if without_twin:
                laid_out = self.vision.without_twin(laid_out)
            system_ends = self.vocabulary.endings if turns[0].role == "system" else ()
            yield plan(laid_out, self.template.handovers[thinking], system_ends, mix=self.vision.mixes), str(parts[-1])

    def reply(self, turns: Sequence[KeyedMessage], request: Request, job: Job) -> ReplySteps:
        with (
            self.prompt(turns, request.thinking_budget > 0) as (path, prompt_end),
            sampler_for(request, self.vocabulary) as sampler,
            grammar_for(request, self.vocabulary) as grammar,
        ):
            prompt_tokens = path[-1].tokens
            logits = yield self._fitting(path)
            generation = Generation(request, prompt_end, self.template, self.vocabulary, job)
            steps = generation.run(sampler, grammar)
            try:
                tokens = next(steps)
                while True:
                    if tokens:
                        path.append(path[-1].then(tokens, scored=True, generated=True))
                        logits = yield self._fitting(path)
                    tokens = steps.send(logits)
            except StopIteration as end:
                finish = end.value
        reuse = {
            "images_encoded": job.images_encoded,
            "images_reused": max(0, sum(bool(turn.picture) for turn in turns) - job.images_encoded),
            "tokens_evaluated": job.tokens_evaluated,
            "tokens_reused": prompt_tokens - job.tokens_evaluated,
        }
        text = generation.text
        return Reply(
            text.reasoning, text.answer, generation.raw, finish, prompt_tokens, generation.tokens, job.seconds, reuse
        )

    def close(self) -> None:
        self.context.close()
        self.vision.close()
        llama.llama_model_free(self._model)

    def _measure(self, picture: PictureKey) -> tuple[int, int]:
        """The tokens that a picture takes in all, and in its largest tile."""
        with self.vision.layout([picture]) as laid_out:
            tiles = [part.tokens for part in laid_out if isinstance(part, Tile)]
            return sum(tiles) + len(laid_out) - len(tiles), max(tiles)

    def _fitting(self, path: Path) -> Path:
        if path[-1].tokens >= self.capacity:
            raise self._full()
        return path

    def _full(self) -> ContextFull:
        return ContextFull(
            f"The conversation has filled the context of {self.capacity:,} tokens. "
            "Pass a larger ⟨context⟩, or keep fewer glimpses with ⟨memory⟩."
        )


def _gpu_layers(options: LoadOptions, footprint: sizing.Footprint, room: sizing.Room, glimpse: PictureKey) -> int:
    if room.gpu and options.gpu_layers is not None:
        return options.gpu_layers
    # The projector can be asked only once the model is loaded.
    fields = metadata(options.projector)
    side = fields.get("clip.vision.patch_size", 0) * fields.get("clip.vision.spatial_merge_size", 0) or _SIDE_OF_TOKEN
    glimpse_tokens = (glimpse.width // side + 1) * (glimpse.height // side + 1)
    tokens = options.context or sizing.wanted_tokens(footprint, glimpse_tokens, options.thinking_budget)
    return sizing.gpu_layers(footprint, room, tokens)
