"""HTTP to one server. The key is for it alone: it follows no redirect, and no message shows it."""

import base64
import ipaddress
import os
import queue
import re
import socket
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import httpx

from fovtui.errors import InputError
from fovtui.jobs import wait_for

_PIECE = 10  # characters of a secret that give it away
KEY_VARIABLE = "FOVTUI_API_KEY"
_CONNECT_SECONDS = 10
_ERROR_BYTES = 65_536


class RequestFailed(Exception):
    """A request that came to nothing. Without a status, no whole response arrived."""

    def __init__(self, message: str, status: int | None = None, wait: float = 0.0) -> None:
        super().__init__(message)
        self.status, self.wait = status, wait

    @property
    def temporary(self) -> bool:
        return self.status is None or self.status in (408, 429) or self.status >= 500


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost" or host == socket.gethostname().lower()
    return address.is_loopback or address.is_unspecified


def _parsed(url: str) -> httpx.URL:
    try:
        given = httpx.URL(url.strip() if "://" in url else f"http://{url.strip()}")
    except httpx.InvalidURL:
        given = httpx.URL()
    has_host = given.host and "%20" not in given.host
    if given.scheme not in ("http", "https") or not has_host or (given.port or 0) > 65_535:
        raise InputError("⟨server⟩ takes an address such as http://localhost:8000/v1.")
    return given


def _own_variable(url: str) -> str:
    """The variable for the key of this host alone.

    >>> _own_variable("https://api.my-lab.org:8000/v1")
    'FOVTUI_API_KEY_API_MY__LAB_ORG'
    """
    return f"{KEY_VARIABLE}_{re.sub('[.:]', '_', _parsed(url).raw_host.decode().replace('-', '__')).upper()}"


def check_key_owner(urls: Iterable[str]) -> None:
    """A key that names no host may go to one only."""
    lacking = sorted({_own_variable(url) for url in urls} - os.environ.keys())
    if len(lacking) > 1 and os.environ.get(KEY_VARIABLE, "").strip():
        raise InputError(
            f"The key in {KEY_VARIABLE} would go to {len(lacking)} hosts. Unset it, and put each host's key, if it has"
            f" one, in its own variable: {', '.join(lacking)}."
        )


class Link:
    def __init__(self, url: str, timeout: float) -> None:
        given, own = _parsed(url), _own_variable(url)
        self.key_variable = own if own in os.environ else KEY_VARIABLE
        key = os.environ.get(self.key_variable, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key_variable} holds characters that no key has. Set it again.")
        path = given.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self.host = given.netloc.decode()
        self.address = str(given.copy_with(userinfo=b"", path=path, query=None, fragment=None))
        login = base64.b64encode(f"{given.username}:{given.password}".encode()).decode() if given.userinfo else ""
        secrets = key, login, given.password or given.username, *given.params.values()
        self._secrets = [secret for secret in secrets if secret]
        authorization = f"Basic {login}" if login else key and f"Bearer {key}"
        headers = {"Content-Type": "application/json"} | ({"Authorization": authorization} if authorization else {})
        try:
            self._client = httpx.Client(
                base_url=self.address,
                params=given.params,
                headers=headers,
                timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
                verify=httpx.create_ssl_context(),  # honours SSL_CERT_FILE, which trust_env=False would not
                trust_env=not _is_this_machine(given.host),  # the proxy variables
            )
        except (ValueError, ImportError, httpx.InvalidURL):
            raise InputError(
                "The proxy variables cannot be used. HTTPS_PROXY, HTTP_PROXY and ALL_PROXY take an address that begins"
                " with http:// or https://, and NO_PROXY a list of hosts."
            ) from None

    def scrub(self, text: str, shortest: int = 1) -> str:
        """What a server said, without any secret that it echoed."""
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]") if len(secret) >= shortest else text
        # Servers also quote a key in part, cut short or with its middle starred out.
        pieces = {secret[at : at + _PIECE] for secret in self._secrets for at in range(len(secret) - _PIECE + 1)}
        if any(piece in text for piece in pieces):
            text = re.sub(
                r"\S+", lambda word: "[hidden]" if any(piece in word[0] for piece in pieces) else word[0], text
            )
        return text

    def fetch(self, path: str, body: bytes | None, cancel: threading.Event | None = None) -> Iterator[bytes]:
        """The response as it arrives. A socket cannot be interrupted, so a thread reads it while this one can leave."""
        arrived: queue.SimpleQueue[Any] = queue.SimpleQueue()
        left = threading.Event()
        threading.Thread(target=self._read, args=(path, body, arrived, left), daemon=True).start()
        try:
            while (piece := wait_for(arrived, cancel)) is not None:
                if isinstance(piece, Exception):
                    raise piece
                yield piece
        finally:
            left.set()

    def _read(self, path: str, body: bytes | None, arrived: "queue.SimpleQueue[Any]", left: threading.Event) -> None:
        try:
            with self._client.stream("POST" if body else "GET", path, content=body) as response:
                if not response.is_success:
                    words = next(response.iter_bytes(_ERROR_BYTES), b"").decode(errors="replace")
                    wait = response.headers.get("Retry-After", "")
                    raise RequestFailed(words, response.status_code, float(wait) if wait.isdecimal() else 0.0)
                for piece in response.iter_bytes():
                    if left.is_set():
                        return
                    arrived.put(piece)
            arrived.put(None)
        except httpx.TimeoutException:
            arrived.put(RequestFailed("it did not answer in time"))
        except httpx.HTTPError as error:
            arrived.put(RequestFailed(str(error) or "the connection was lost"))
        except Exception as error:
            arrived.put(error)

    def close(self) -> None:
        self._client.close()
