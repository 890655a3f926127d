"""A model behind an OpenAI-compatible server. Threads may share one engine."""

import io
import itertools
import json
import random
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from cachetools import LRUCache
from PIL import Image

from fovtui.engines.base import (
    ContextFull,
    Engine,
    EngineFault,
    Event,
    Listener,
    Message,
    Picture,
    Reply,
    Request,
    ignore,
)
from fovtui.engines.server.dialects import Completion, Terms, complaint, find_refused, read_completion, request_body
from fovtui.engines.server.http import Link, RequestFailed
from fovtui.errors import Cancelled, FovtuiError, InputError, Unreachable
from fovtui.hashing import key_of
from fovtui.text import storable

# What llama-server says of the weights. The rest of its `meta` says how they are run.
_WEIGHTS = ("vocab_type", "n_vocab", "n_ctx_train", "n_embd", "n_params", "size")
_NO_LIST = 404, 405, 501
_PROBE_TOKENS = 16  # the least that hosted servers take
_FIRST_WAIT_S, _LONGEST_WAIT_S, _LIST_SECONDS = 0.5, 60.0, 15.0
_FULL = re.compile(
    r"exceed_context_size|context_length_exceeded|context (length|size|window)|maximum model length", re.I
)
_CONTEXT_SIZE = re.compile(r"maximum context length is (\d{1,9})")
# llama-server's HTTP 500 for output that it cannot parse. The same seed would only give it again.
_GARBLED = re.compile("output that does not match the expected")
_FEW_IMAGES = re.compile(r"at most \d+ image|limit.mm.per.prompt|more than one image|single image", re.I)
_NO_IMAGES = re.compile(r"image input is not supported|not a multimodal model|does not support (image|vision)", re.I)
_ADDRESS = "Check the model's name and the address, which usually ends in /v1."
_SEE_LOG = "Its log may say more. Once that is fixed, the same command resumes."
_ADVICE: dict[int | None, str] = {
    404: _ADDRESS,
    405: _ADDRESS,
    407: "Put the proxy's login in its variable, or the server's host in NO_PROXY.",
    413: "Raise its limit on a request's size (nginx: client_max_body_size), or pass ⟨memory⟩ K to send fewer.",
}


class ServerEngine(Engine):
    def __init__(
        self,
        url: str,
        model: str,
        *,
        timeout: float = 600.0,
        retries: int = 7,
        cancel: threading.Event | None = None,
        usual: Request | None = None,
    ) -> None:
        """`usual` has the settings of the requests to come. They are tried out now."""
        self._link, self._model, self._retries = Link(url, timeout), model, retries
        self._history = History()
        self._picture_costs: dict[tuple[int, int], int] = {}
        self._usual, self.terms = usual, Terms()
        self._not_applied: list[str] | None = None  # once they are in the identity, they may not change
        self._negotiating = threading.Lock()
        try:
            self._listing = self._find_model(cancel)
            self._context = _context_of(self._listing)
            if usual:
                self._try_out(usual, cancel)
                self._not_applied = self.terms.not_applied(usual)
        except BaseException:
            self.close()
            raise

    @property
    def identity(self) -> dict[str, Any]:
        root, meta = self._listing.get("root"), self._listing.get("meta")
        weights = {name: meta[name] for name in _WEIGHTS if name in meta} if isinstance(meta, dict) else {}
        if root and root != self._model:
            weights["root"] = root
        identity: dict[str, Any] = {"served": True}  # the address is provenance: shards use different hosts
        if weights:
            identity["served_model"] = key_of(weights)[:12]  # the root is often a path on the server
        if self._not_applied:
            identity["not_applied"] = ", ".join(self._not_applied)
        return identity

    @property
    def provenance(self) -> dict[str, Any]:
        return {
            "server": self._link.address,
            "software": self._link.scrub(str(self._listing.get("owned_by", "unknown"))),
            "context_tokens": self._context,
            "settings": "as requested: a server may ignore the seed, top_k, min_p, thinking and the grammar",
            "refused": sorted(self.terms.refused),
        }

    def load(self, listen: Listener = ignore, cancel: threading.Event | None = None, jobs: int = 1) -> None:
        """In a run of several searchers, hours may have passed since the server was first asked."""
        listen(Event("status", f"asking the server for {self._model}"))
        before, self._listing = self.identity, self._find_model(cancel)
        self._context = _context_of(self._listing)
        if self.identity != before:
            raise FovtuiError(f"The server now has another model under the name {self._model}. Run the command again.")

    def picture(self, image: Image.Image) -> Picture:
        """It holds only the JPEG that is sent, a twentieth of its pixels' size, until they are asked for."""
        jpeg = Picture(image).jpeg
        return Picture(Image.open(io.BytesIO(jpeg)), jpeg)

    def close(self) -> None:
        self._link.close()

    def _find_model(self, cancel: threading.Event | None) -> dict[str, Any]:
        """llama-server answers to any name, which would file its episodes under a model that it is not."""
        for attempt in itertools.count():
            try:
                listed = _listed(self._link, cancel)
                break
            except RequestFailed as failure:
                if failure.status in (401, 403, *_NO_LIST):  # a key may be good for chat alone
                    return {}
                # A server that is still loading its model is worth waiting for. A mistyped address is not.
                if not (failure.status and failure.temporary) or attempt >= self._retries:
                    raise self._explained(failure) from None
                _pause(attempt, failure, cancel)
        found = listed.get(self._model) or listed.get(f"{self._model}:latest")
        if listed and not found:
            names = self._link.scrub(", ".join(sorted(listed)[:20]))
            raise InputError(
                f"The server at {self._link.address} has no model called {self._model!r}. It has: {names}."
            )
        return found or {}

    def _try_out(self, usual: Request, cancel: threading.Event | None) -> None:
        """Learns the terms before anything is stored, and sees that a picture reaches the model."""
        try:
            # The one-shot questions are asked at the default temperature, whatever the search uses.
            bare = self._complete(_probe(replace(usual, temperature=Request.temperature)), ignore, cancel)
            shown = self._complete(_probe(usual, Picture(Image.new("RGB", (224, 140), "grey"))), ignore, cancel)
        except EngineFault:
            return  # that is about this reply, and the episodes will show whether it lasts
        self.terms = replace(self.terms, thinks=bool(bare.reasoning or shown.reasoning))
        if 0 < shown.usage.prompt_tokens <= bare.usage.prompt_tokens:
            raise FovtuiError(
                f"The server at {self._link.address} is not reading the pictures: one adds no tokens to its prompt."
                " Serve a vision model, with its projector."
            )

    def reply(self, request: Request, listen: Listener = ignore, cancel: threading.Event | None = None) -> Reply:
        start = time.perf_counter()
        completion = self._complete(request, listen, cancel)
        tokens = completion.usage.prompt_tokens
        if not self._history.intact(request.messages, tokens, lambda picture: self._picture_tokens(picture, cancel)):
            raise FovtuiError(
                f"The server at {self._link.address} is silently dropping earlier glimpses: the conversation grew, but"
                f" its prompt stayed at {tokens:,} tokens. The results would be wrong. Restart it with a larger context"
                " (Ollama: OLLAMA_CONTEXT_LENGTH=65536; LM Studio: Context Length), or pass ⟨memory⟩ K to keep fewer."
            )
        return self._as_reply(completion, time.perf_counter() - start)

    def _as_reply(self, completion: Completion, seconds: float) -> Reply:
        usage, timings = completion.usage, completion.timings
        parts = {"prefill": timings.prompt_ms, "generate": timings.predicted_ms}
        cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else None
        return Reply(
            self._clean(completion.reasoning),
            self._clean(completion.answer),
            self._clean(completion.raw),
            "length" if completion.finish == "length" else "stop",
            usage.prompt_tokens,
            usage.completion_tokens,
            {"total": seconds} | {name: ms / 1000 for name, ms in parts.items() if ms is not None},
            {} if cached is None else {"tokens_reused": cached, "tokens_evaluated": usage.prompt_tokens - cached},
        )

    def _clean(self, text: str) -> str:
        # Hiding a stand-in key such as "x" would take the x out of every directive.
        return storable(self._link.scrub(text, shortest=6))

    def _picture_tokens(self, picture: Picture, cancel: threading.Event | None) -> int:
        if picture.image.size not in self._picture_costs:
            probes = (_probe(self._usual, one) for one in (picture, None))
            shown, bare = (self._complete(probe, ignore, cancel).usage.prompt_tokens for probe in probes)
            self._picture_costs[picture.image.size] = shown - bare
        return self._picture_costs[picture.image.size]

    def _complete(self, request: Request, listen: Listener, cancel: threading.Event | None) -> Completion:
        limit = request.max_tokens + request.thinking_budget
        while True:
            terms = self.terms
            try:
                return self._within_context(request, limit, listen, cancel)
            except RequestFailed as failure:
                if not _is_refusal(failure):
                    raise self._explained(failure) from None
                with self._negotiating:
                    if self.terms is terms and not self._negotiate(request, cancel):
                        raise self._explained(failure) from None

    def _within_context(
        self, request: Request, limit: int, listen: Listener, cancel: threading.Event | None
    ) -> Completion:
        """Some servers refuse a limit beyond the room that is left. Only they can count the prompt."""
        without, context = set(self.terms.refused), self._context
        if not context or limit < context:
            try:
                return self._insist(request, without, limit, listen, cancel)
            except RequestFailed as failure:
                stated = _CONTEXT_SIZE.search(str(failure))
                context = int(stated[1]) if stated else context
                if not context or not _FULL.search(str(failure)):
                    raise
        room = context - self._insist(request, without, 1, ignore, cancel).usage.prompt_tokens
        completion = self._insist(request, without, max(1, min(limit, room)), listen, cancel)
        if completion.finish == "length" and room < limit:
            raise ContextFull(f"The conversation has filled the server's context of {context:,} tokens.")
        return completion

    def _negotiate(self, request: Request, cancel: threading.Event | None) -> bool:
        """Whether a refusal was due to fields, which are left out from now on."""
        probe, known = _probe(request), set(self.terms.refused)

        def refusal(without: set[str]) -> str | None:
            try:
                self._insist(probe, known | without, _PROBE_TOKENS, ignore, cancel)
            except RequestFailed as failure:
                if not _is_refusal(failure):
                    raise self._explained(failure) from None
                return self._said(failure)
            return None

        if not (found := refusal(set()) and find_refused(probe, refusal)) or found.keys() <= known:
            return False
        terms = replace(self.terms, refused=found | self.terms.refused)
        if self._usual and self._not_applied is not None and terms.not_applied(self._usual) != self._not_applied:
            name = min(found)
            raise FovtuiError(
                f"The server at {self._link.address} took {name} before, but now refuses it ({found[name]})."
                " Episodes with and without it are not one group. Run the command again, with one value that it takes."
            )
        self.terms = terms
        return True

    def _send(
        self, request: Request, without: set[str], limit: int, listen: Listener, cancel: threading.Event | None
    ) -> Completion:
        pieces = self._link.fetch("chat/completions", request_body(self._model, request, without, limit), cancel)
        return read_completion(pieces, request, limit, listen)

    def _insist(
        self, request: Request, without: set[str], limit: int, listen: Listener, cancel: threading.Event | None
    ) -> Completion:
        """Asks again while the failure may pass."""
        attempt = 0
        while True:
            listen(Event("status", "waiting for the server"))
            try:
                return self._send(request, without, limit, listen, cancel)
            except RequestFailed as failure:
                if _GARBLED.search(str(failure)):
                    raise EngineFault(f"The server could not read the model's reply: {self._said(failure)}") from None
                if not failure.temporary or _NO_IMAGES.search(str(failure)):
                    raise
                if attempt >= self._retries:
                    if failure.status == 500 and self._answers_others(request, cancel):
                        raise EngineFault(f"The server fails on this conversation: {self._said(failure)}") from None
                    raise self._explained(failure) from None
                fault = f"the server failed ({self._said(failure)})"
                listen(Event("status", f"{fault}: asking again", fault))
                _pause(attempt, failure, cancel)
                attempt += 1

    def _answers_others(self, request: Request, cancel: threading.Event | None) -> bool:
        """Tells a server that is down from one reply that it chokes on, which would stop every resume at that place."""
        probe = _probe(self._usual, request.messages[-1].picture)
        try:
            return request != probe and bool(self._send(probe, set(self.terms.refused), _PROBE_TOKENS, ignore, cancel))
        except RequestFailed:
            return False

    def _said(self, failure: RequestFailed) -> str:
        words = self._link.scrub(complaint(str(failure))).replace(self._link.host, "[address]")[:300].rstrip(".")
        return ": ".join(part for part in (failure.status and f"HTTP {failure.status}", words) if part)

    def _explained(self, failure: RequestFailed) -> FovtuiError:
        where, said = f"The server at {self._link.address}", self._said(failure)
        if failure.status in (401, 403):
            return FovtuiError(
                f"{where} wants a valid key (HTTP {failure.status}). Put it in {self._link.key_variable}."
            )
        if _NO_IMAGES.search(str(failure)):
            return FovtuiError(f"{where} takes no pictures ({said}). Serve a vision model, with its projector.")
        if failure.temporary:
            return Unreachable(f"{where} is not answering ({said}). See that it is up, then run the command again.")
        if _FEW_IMAGES.search(str(failure)):
            remedy = """Start vLLM with --limit-mm-per-prompt '{"image": 50}', or pass ⟨memory⟩ K to send fewer."""
            return FovtuiError(f"{where} limits the pictures in a prompt ({said}). {remedy}")
        if _FULL.search(str(failure)):
            return ContextFull(f"The conversation has filled the server's context ({said}).")
        if failure.status and failure.status < 400:
            return FovtuiError(f"{where} redirects elsewhere, where the key must not follow. Pass the final address.")
        return FovtuiError(f"{where} refused the request ({said}). {_ADVICE.get(failure.status, _SEE_LOG)}")


def _listed(link: Link, cancel: threading.Event | None) -> dict[str, dict[str, Any]]:
    body = b"".join(itertools.islice(link.fetch("models", None, cancel), 1000))
    try:
        return {str(entry["id"]): entry for entry in json.loads(body)["data"]}
    except (ValueError, LookupError, TypeError):
        return {}


def served_models(url: str, cancel: threading.Event | None = None) -> list[str]:
    """The names that a server lists. Some servers list none."""
    with closing(Link(url, _LIST_SECONDS)) as link:
        try:
            return [link.scrub(name) for name in _listed(link, cancel)]
        except RequestFailed as failure:
            if failure.status in _NO_LIST:
                return []
            said = f"HTTP {failure.status}" if failure.status else link.scrub(str(failure))
            advice = f"Put its key in {link.key_variable}" if failure.status in (401, 403) else "See that it is up"
            raise FovtuiError(f"The server at {link.address} gave no list of models ({said}). {advice}.") from None


def _context_of(listing: dict[str, Any]) -> int | None:
    meta = listing.get("meta")
    context = listing.get("max_model_len") or (isinstance(meta, dict) and meta.get("n_ctx"))
    return context if isinstance(context, int) and context else None


def _is_refusal(failure: RequestFailed) -> bool:
    """Whether leaving out a field might help."""
    return failure.status in (400, 422) and not any(
        known.search(str(failure)) for known in (_FULL, _FEW_IMAGES, _NO_IMAGES)
    )


def _probe(like: Request | None, picture: Picture | None = None) -> Request:
    """A short request with the same fields and roles."""
    like = like or Request((Message("user", ""),))
    system = (Message("system", "Be brief."),) if like.messages[0].role == "system" else ()
    thinking = min(like.thinking_budget, _PROBE_TOKENS // 2)
    return replace(
        like,
        messages=(*system, Message("user", "Say OK.", picture)),
        seed=0,
        max_tokens=_PROBE_TOKENS - thinking,
        thinking_budget=thinking,
    )


def _pause(attempt: int, failure: RequestFailed, cancel: threading.Event | None) -> None:
    # The jitter keeps jobs that failed together from coming back together.
    seconds = max(failure.wait, _FIRST_WAIT_S * 2 ** min(attempt, 10) * random.uniform(0.75, 1.25))
    if (cancel or threading.Event()).wait(min(seconds, _LONGEST_WAIT_S)):
        raise Cancelled


_CONVERSATIONS = 8192


class History:
    """Notices a server that leaves out earlier glimpses without a word, as Ollama does when its context is full.

    It compares each prompt's token count with that of the same conversation one turn earlier.
    """

    def __init__(self) -> None:
        self._counts: LRUCache[int, tuple[int, int]] = LRUCache(_CONVERSATIONS)
        self._lock = threading.Lock()

    def intact(self, messages: Sequence[Message], tokens: int, picture_tokens: Callable[[Picture], int]) -> bool:
        """Whether the prompt grew by as much as the last turn must have added."""
        pictures = [message.picture for message in messages if message.picture]
        # The words alone name a conversation, since all its glimpses are of one size.
        texts = tuple(message.text for message in messages)
        with self._lock:
            earlier = self._counts.get(hash(texts[:-2]))
            self._counts[hash(texts)] = tokens, len(pictures)
        if not earlier or not tokens:
            return True
        grown, added = tokens - earlier[0], " ".join(texts[-2:])
        least = len(added.split()) / 2
        # Text takes at most a token a byte. A glimpse is measured only when the growth could be text alone.
        if len(pictures) > earlier[1] and least <= grown <= len(added.encode(errors="replace")):
            least += 0.9 * picture_tokens(pictures[-1])
        return grown >= least
