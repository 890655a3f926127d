"""Files of Hugging Face repositories, in the cache that other programs share. Only `listing` and `fetch` go online."""

import contextlib
import queue
import threading
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any, Self, TypeVar

from huggingface_hub import constants

from fovtui.errors import Cancelled, FovtuiError
from fovtui.jobs import Progress, wait_for

Result = TypeVar("Result")

_TIMEOUT = 10


def cached_repositories() -> list[str]:
    folders = sorted(Path(constants.HF_HUB_CACHE).glob("models--*--*"))
    return [folder.name.removeprefix("models--").replace("--", "/", 1) for folder in folders]


def cached(repository: str) -> dict[PurePosixPath, Path]:
    """What is here of a repository, by name. Where revisions differ, the one downloaded last wins."""
    found = [
        (file.lstat().st_mtime_ns, PurePosixPath(file.relative_to(snapshot).as_posix()), file)
        for snapshot in _snapshots(repository)
        for file in snapshot.rglob("*")
        if file.is_file()
    ]
    return {name: file for _, name, file in sorted(found)}


def delete(repository: str, name: PurePosixPath) -> int:
    """Removes a file from every cached revision, and gives the bytes freed."""
    from huggingface_hub import scan_cache_dir

    snapshots = [snapshot.resolve() for snapshot in _snapshots(repository)]
    links = {snapshot / name for snapshot in snapshots if (snapshot / name).is_file()}
    if not links:
        return 0
    cache = scan_cache_dir(constants.HF_HUB_CACHE)
    revisions = (revision for repo in cache.repos for revision in repo.revisions)
    known = (file for revision in revisions for file in revision.files)
    files = [file for file in known if file.file_path.parent.resolve() / file.file_name in links]
    if not files:
        raise FovtuiError(f"The hub's cache of {repository} is damaged. Delete its folder: {_folder(repository)}")
    # Other files and repositories may share a blob, and only the hub knows when the last of them has gone.
    deletion = cache.delete_files(*files)
    deletion.execute()
    return deletion.expected_freed_size


def listing(repository: str, cancel: threading.Event | None) -> list[PurePosixPath]:
    from huggingface_hub import model_info

    found = _online(repository, lambda: model_info(repository, timeout=_TIMEOUT), cancel)
    return [PurePosixPath(file.rfilename) for file in found.siblings or []]


def fetch(repository: str, name: PurePosixPath, progress: Progress, cancel: threading.Event | None) -> Path:
    from huggingface_hub import hf_hub_download

    bar, others = _Bar(), _unfinished(repository)

    def report() -> None:
        if bar.done:
            progress(f"Downloading {name.name}", bar.done, bar.total)

    def download() -> str:
        return str(hf_hub_download(repository, str(name), etag_timeout=_TIMEOUT, tqdm_class=bar))  # type: ignore[call-overload]

    try:
        path = Path(_online(repository, download, cancel, report))
    except (Cancelled, KeyboardInterrupt):
        bar.abandoned = True
        # The download cleans up at its next chunk, but the program may have ended by then.
        for file in _unfinished(repository) - others:
            with contextlib.suppress(OSError):
                file.unlink()
        raise
    report()
    return path


def _snapshots(repository: str) -> list[Path]:
    same = [known for known in cached_repositories() if known.lower() == repository.lower()]
    return [snapshot for known in same for snapshot in _folder(known).glob("snapshots/*")]


def _unfinished(repository: str) -> set[Path]:
    return set(_folder(repository).glob("blobs/*.incomplete"))


def _folder(repository: str) -> Path:
    return Path(constants.HF_HUB_CACHE) / f"models--{repository.replace('/', '--')}"


class _Bar:
    """Stands in for tqdm, which writes to the terminal and starts a process that fails under Textual."""

    def __init__(self) -> None:
        self.done, self.abandoned = 0, False
        self.total: int | None = None

    def __call__(self, total: int | None = None, initial: int = 0, **_: Any) -> Self:
        self.total, self.done = total, initial
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def update(self, size: int) -> None:
        if self.abandoned:
            raise Cancelled
        self.done += size


def _online(
    repository: str, call: Callable[[], Result], cancel: threading.Event | None, tick: Callable[[], None] = lambda: None
) -> Result:
    """Makes the call in a thread of its own, so that a stalled connection cannot delay cancelling."""
    from huggingface_hub import logging

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    # Xet transfers run in native threads that cannot be stopped from here.
    constants.HF_HUB_DISABLE_XET = True
    outcome: queue.SimpleQueue[Result | Exception] = queue.SimpleQueue()

    def work() -> None:
        try:
            outcome.put(call())
        except Exception as error:
            outcome.put(error)

    threading.Thread(target=work, daemon=True).start()
    result = wait_for(outcome, cancel, tick)
    if isinstance(result, Exception):
        raise FovtuiError(f"Could not download {repository}: {_cause(result)}") from result
    return result


def _cause(error: Exception) -> str:
    from huggingface_hub import errors

    by_hand = "or copy the model's .gguf files here and name their folder."
    if isinstance(error, errors.OfflineModeIsEnabled):
        return f"HF_HUB_OFFLINE is set. Unset it, {by_hand}"
    if isinstance(error, errors.GatedRepoError):
        return "its publisher gates it. Accept the terms on huggingface.co, then run `hf auth login`."
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        if status in (401, 403, 404):
            return f"it does not exist or is closed to you (HTTP {status}). Check the name, {by_hand}"
        return f"the server answered HTTP {status}. Try again later."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror} in {constants.HF_HUB_CACHE}. Make room there, or set HF_HOME to another folder."
    detail = str(error).partition("\n")[0] or type(error).__name__
    return f"the connection failed ({detail}). Check the network, {by_hand}"
