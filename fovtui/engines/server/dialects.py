"""The chat-completions protocol in the dialects of local and hosted servers, and which settings each refuses."""

import base64
import json
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
from msgspec import Struct

from fovtui.engines.base import EngineFault, Event, Listener, Message, Request
from fovtui.engines.server.http import RequestFailed
from fovtui.engines.thinking import KNOWN_TAGS, Splitter
from fovtui.text import storable

SYSTEM = "system"  # no field, but refused like one: the system prompt then opens the first turn
_LIMIT, _NEWER_LIMIT = "max_tokens", "max_completion_tokens"
_THINKING = ("chat_template_kwargs", "reasoning_effort", "reasoning_budget_tokens", "thinking_token_budget")
# Each setting, and the fields that ask for it. The other fields are plumbing, or only turn a penalty off.
_SETTINGS = {name: (name,) for name in ("temperature", "top_p", "top_k", "min_p", "seed", SYSTEM)} | {
    "thinking": _THINKING,
    "grammar": ("grammar", "structured_outputs"),
}


def _optional(request: Request) -> dict[str, Any]:
    """All that a request can do without. Of two fields that a server will not take together, the earlier stays."""
    # llama-server holds the whole output to a grammar, so a model that thinks could never begin its answer.
    budget = 0 if request.grammar else request.thinking_budget
    fields: dict[str, Any] = {
        "stream": True,
        "stream_options": {"include_usage": True},
        "temperature": request.temperature,
        "top_p": request.top_p,
        "seed": request.seed,
        "top_k": request.top_k,
        "min_p": request.min_p,
        "repeat_penalty": 1.0,
        "repetition_penalty": 1.0,
        "presence_penalty": 0.0,
        "chat_template_kwargs": {"enable_thinking": bool(budget)},
    }
    if request.messages[0].role == "system":
        fields[SYSTEM] = True
    if request.grammar:
        fields |= {"grammar": request.grammar, "structured_outputs": {"grammar": request.grammar}}
    if budget:
        return fields | {"reasoning_budget_tokens": budget, "thinking_token_budget": budget}
    return fields | {"reasoning_effort": "none"}


def fields_of(request: Request, without: Collection[str], limit: int) -> dict[str, Any]:
    fields = {name: value for name, value in _optional(request).items() if name not in without}
    return fields | {_NEWER_LIMIT if _LIMIT in without else _LIMIT: limit}


def find_refused(request: Request, refusal: Callable[[set[str]], str | None]) -> dict[str, str]:
    """Each field that the server refuses, with its words. None, if leaving fields out does not help.

    `refusal` sends the request without some fields. Messages differ between servers and often name no field, or
    several, so this starts from the bare request and puts the fields back one at a time.
    """
    without, refused = set(_optional(request)), {}
    if words := refusal(without):
        refused[_LIMIT] = words
        if refusal(without := without | {_LIMIT}):
            return {}
    for name in _optional(request):
        if words := refusal(without - {name}):
            refused[name] = words
        else:
            without = without - {name}
    return refused


@dataclass(frozen=True)
class Terms:
    """What is known of how a server treats one searcher's requests."""

    refused: dict[str, str] = field(default_factory=dict)
    thinks: bool = False  # it was seen to reason

    def not_applied(self, request: Request) -> list[str]:
        """A setting is lost with the last of its fields, or when the server objects to what one of them means."""
        lost, sent = set(), _optional(request)
        for setting, names in _SETTINGS.items():
            refused = [name for name in names if name in sent and name in self.refused]
            objects = any(name not in self.refused[name] for name in refused)
            if refused and (objects or len(refused) == len(sent.keys() & names)):
                lost.add(setting)
        if self.thinks and not request.thinking_budget:
            lost.add("thinking")
        return sorted(lost)


# A streamed token takes about 300 bytes. A server that sends far more is ignoring the limit.
_BYTES_PER_TOKEN = 2048
_DONE = b"[DONE]"


def request_body(model: str, request: Request, without: Collection[str], limit: int) -> bytes:
    fields, messages = fields_of(request, without, limit), request.messages
    if not fields.pop(SYSTEM, False) and messages[0].role == "system":
        system, first, *rest = messages
        messages = (replace(first, text=f"{system.text}\n\n{first.text}"), *rest)
    return json.dumps({"model": model} | fields | {"messages": [_message(message) for message in messages]}).encode()


def _message(message: Message) -> dict[str, Any]:
    content: Any = storable(message.text)
    if message.picture:
        url = "data:image/jpeg;base64," + base64.b64encode(message.picture.jpeg).decode()
        content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": content}]
    return {"role": message.role, "content": content}


class _Part(Struct):
    text: str = ""
    thinking: "str | list[_Part]" = ""


def _joined(content: str | list[_Part] | None) -> str:
    return "".join(part.text for part in content) if isinstance(content, list) else content or ""


class _Words(Struct):
    content: str | list[_Part] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None

    @property
    def thought(self) -> str:
        parts = self.content if isinstance(self.content, list) else []
        return self.reasoning_content or self.reasoning or "".join(_joined(part.thinking) for part in parts)


class _Choice(Struct):
    delta: _Words | None = None
    message: _Words | None = None  # from a server that does not stream
    finish_reason: str | None = None


class _Cached(Struct):
    cached_tokens: int | None = None


class Usage(Struct):
    prompt: int | None = msgspec.field(default=None, name="prompt_tokens")
    completion: int | None = msgspec.field(default=None, name="completion_tokens")
    prompt_tokens_details: _Cached | None = None

    @property
    def prompt_tokens(self) -> int:
        return self.prompt or 0  # some servers send null

    @property
    def completion_tokens(self) -> int:
        return self.completion or 0


class Timings(Struct):
    """llama-server's own account. Its prompt time includes the vision encoder."""

    prompt_ms: float | None = None
    predicted_ms: float | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: Usage | None = None
    timings: Timings | None = None
    error: Any = None


@dataclass(frozen=True)
class Completion:
    reasoning: str
    answer: str
    raw: str
    finish: str
    usage: Usage
    timings: Timings


def read_completion(pieces: Iterable[bytes], request: Request, limit: int, listen: Listener) -> Completion:
    """Raises `RequestFailed` unless the server itself said that the reply was over."""
    thoughts: list[str] = []
    content: list[str] = []
    inline, finish, usage, timings = Splitter(), None, Usage(), Timings()
    for data in _events(pieces, (limit + 500) * _BYTES_PER_TOKEN):
        if data == _DONE:
            if not finish and (content or thoughts or usage.prompt_tokens):  # some servers never name a reason
                finish = "length" if usage.completion_tokens >= limit else "stop"
            continue
        try:
            chunk = msgspec.convert(json.loads(data.decode(errors="replace")), _Chunk, strict=False)
        except (ValueError, RecursionError):
            raise RequestFailed("its reply was cut short, or is not a chat completion") from None
        if chunk.error:
            code = chunk.error.get("code") if isinstance(chunk.error, dict) else None
            raise RequestFailed(
                json.dumps({"error": chunk.error}), code if isinstance(code, int) and code >= 400 else 500
            )
        usage, timings = chunk.usage or usage, chunk.timings or timings
        for choice in (chunk.choices or [])[:1]:
            finish, words = choice.finish_reason or finish, choice.delta or choice.message or _Words()
            if thought := words.thought:
                thoughts.append(thought)
                listen(Event("reasoning", thought))
            if text := _joined(words.content):
                content.append(text)
                for event in inline.feed(text):
                    listen(event)
    if finish in (None, "abort", "error"):
        raise RequestFailed("its reply was cut short")
    for event in inline.flush():
        listen(event)
    thought, raw = "".join(thoughts), "".join(content)
    reasoning, answer = thought + inline.reasoning, inline.answer
    # Some templates open the thinking in the prompt, and a server without a reasoning parser then sends it as content.
    for tags in KNOWN_TAGS:
        unopened, _, answer = answer.rpartition(tags.closing)
        reasoning += unopened
    if request.thinking_budget and not request.grammar and finish == "length" and not reasoning:
        reasoning, answer = answer, ""
    return Completion(
        reasoning.strip(), answer.strip(), f"<think>{thought}</think>{raw}" if thought else raw, finish, usage, timings
    )


def _events(pieces: Iterable[bytes], limit: int) -> Iterator[bytes]:
    """The data of each server-sent event, or the whole body from a server that does not stream."""
    # httpx's own iter_lines would also split at U+2028, which models do write.
    line, other, streamed = bytearray(), bytearray(), False
    for piece in pieces:
        if (limit := limit - len(piece)) < 0:
            raise EngineFault("The server's reply went on far beyond the token limit.")
        *ended, rest = piece.split(b"\n")
        for end in ended:
            line += end
            if line.startswith(b"data:"):
                streamed = True
                if data := bytes(line[5:]).strip():
                    yield data
            else:
                other += line
            line.clear()
        line += rest
    if not streamed:
        yield bytes(other + line)
    if not streamed or line.removeprefix(b"data:").strip() == _DONE:
        yield _DONE


def complaint(body: str) -> str:
    """The message in an error response, however deep the server put it.

    >>> complaint('{"error": {"code": 400, "message": "No room"}}'), complaint("Bad\\nGateway")
    ('No room', 'Bad Gateway')
    """
    try:
        said = json.loads(body)
    except (ValueError, RecursionError):
        said = body
    for name in ("error", "detail", "message"):
        said = said.get(name, said) if isinstance(said, dict) else said
    return " ".join(str(said).split())
