"""COCO-Search18's official files, from a server or from a folder.

Members are only ever looked up by name and read into memory. No path inside an archive decides where a file is written.
"""

import hashlib
import re
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

import httpx
from remotezip import RangeNotSupported, RemoteZip

from fovtui.errors import FovtuiError, InputError
from fovtui.jobs import Progress

T = TypeVar("T")

SERVER = "http://vision.cs.stonybrook.edu/~cvlab_download/"
MAX_MEMBER_BYTES = 100_000_000


class Official(NamedTuple):
    name: str
    md5: str
    most_bytes: int


# By whether the target is present.
SCANPATHS = {
    True: Official("COCOSearch18-fixations-TP.zip", "bfcf4c005a89c43a1719b28b028c5499", MAX_MEMBER_BYTES),
    False: Official("coco_search18_fixations_TA_trainval.json", "bd491cce105ff6470536afdab1184776", MAX_MEMBER_BYTES),
}
PICTURES = {
    True: Official("COCOSearch18-images-TP.zip", "4a815bb591cb463ab77e5ba0c68fedfb", 1_134_881_023),
    False: Official("COCOSearch18-images-TA.zip", "85af7d74fa57c202320fa5e7d0dcc187", 1_139_771_786),
}

_TIMEOUT_S = 30
_PAUSES_S = (0, 0.2, 1)  # before each attempt
_AGAIN = "What has arrived is kept: run the command again, or pass ⟨from⟩ FOLDER with the official files."


class Member(NamedTuple):
    """A file that is in an archive or unpacked."""

    path: PurePosixPath
    read: Callable[[], bytes]


def md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def _persistently(url: str, attempt: Callable[[], T]) -> T:
    for pause in _PAUSES_S:
        time.sleep(pause)
        try:
            return attempt()
        except RangeNotSupported:
            raise
        except Exception as error:  # a dropped connection surfaces from any of five libraries
            failure = error
    cause = str(failure).partition("\n")[0] or repr(failure)
    raise FovtuiError(f"Cannot get {url}: {cause}. {_AGAIN}") from failure


def download(server: str, official: Official, folder: Path, progress: Progress) -> Path:
    """The whole file, checked against its MD5. A download that broke off goes on from there if the server allows."""
    url, path = server + official.name, folder / official.name
    if path.is_file() and md5(path) == official.md5:
        return path

    def fetch() -> None:
        have = path.stat().st_size if path.is_file() else 0
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
        with httpx.stream("GET", url, headers=headers, timeout=_TIMEOUT_S, follow_redirects=True) as response:
            if response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                return
            response.raise_for_status()
            done = have if response.status_code == httpx.codes.PARTIAL_CONTENT else 0
            total = done + int(response.headers.get("Content-Length", 0))
            with path.open("ab" if done else "wb") as file:
                for chunk in response.iter_bytes():
                    done += file.write(chunk)
                    progress(official.name, done, total or None)
                    if done > official.most_bytes:
                        return

    folder.mkdir(parents=True, exist_ok=True)
    _persistently(url, fetch)
    if (got := md5(path)) != official.md5:
        path.unlink()
        raise FovtuiError(f"{url} has the checksum {got}, not {official.md5}, and was discarded. {_AGAIN}")
    return path


def _entries(archive: zipfile.ZipFile) -> Iterator[tuple[PurePosixPath, zipfile.ZipInfo]]:
    for entry in archive.infolist():
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        foreign = path.is_absolute() or {"..", "__MACOSX"} & set(path.parts)
        if not foreign and not entry.is_dir() and entry.file_size <= MAX_MEMBER_BYTES:
            yield path, entry


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """The member's bytes, checked against its CRC, and no more of them than it declares."""
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"{path} is damaged or incomplete ({error}). Download it again.") from error


def file_members(path: Path) -> Iterator[Member]:
    """What a local archive holds, or a plain file itself. Read each member before asking for the next."""
    if path.suffix.lower() != ".zip":
        if path.stat().st_size <= MAX_MEMBER_BYTES:
            yield Member(PurePosixPath(path.as_posix()), path.read_bytes)
        return

    def read(entry: zipfile.ZipInfo) -> bytes:
        with _explained(path):
            return _read(archive, entry)

    with _explained(path), zipfile.ZipFile(path) as archive:
        yield from (Member(name, partial(read, entry)) for name, entry in _entries(archive))


def folder_members(folder: Path, kind: str) -> Iterator[Member]:
    """The unpacked files below a folder, then the members of its archives of one kind: `images` or `fixations`."""
    files = sorted(path for path in folder.absolute().rglob("*") if path.is_file() and "__MACOSX" not in path.parts)
    for path in sorted(files, key=lambda path: path.suffix.lower() == ".zip"):
        if path.suffix.lower() != ".zip" or re.match(f"coco.?search.?18.{kind}", path.name, re.IGNORECASE):
            yield from file_members(path)


def remote_members(server: str, official: Official, downloads: Path, progress: Progress) -> Iterator[Member]:
    """An archive's members, fetched one by one as they are read. Without range requests, all of it is downloaded."""
    url = server + official.name
    try:
        archive = _persistently(url, lambda: RemoteZip(url, timeout=_TIMEOUT_S))
    except RangeNotSupported:
        yield from file_members(download(server, official, downloads, progress))
        return

    def read(entry: zipfile.ZipInfo) -> bytes:
        nonlocal archive
        if archive.fp is None:
            archive = RemoteZip(url, timeout=_TIMEOUT_S)
        try:
            return _read(archive, entry)
        except Exception:
            archive.close()  # it keeps the broken response, so the next attempt needs a new one
            raise

    try:
        for name, entry in list(_entries(archive)):
            yield Member(name, partial(_persistently, url, partial(read, entry)))
    finally:
        archive.close()
