"""Downloading one file. After a stall, a broken connection or a kill, it goes on from the bytes that it has."""

import glob
import hashlib
import time
import zipfile
from pathlib import Path
from typing import NamedTuple

import requests

from sgc_dgl.atomic import file_hash, naming, publish
from sgc_dgl.progress import progress_bar

STALL_SECONDS = 30
PAUSES = (1, 5, 20)  # Seconds before each further try, while the tries bring nothing new.
BLOCK_BYTES = 2**16


class _Version(NamedTuple):
    """What an answer says of the whole file. Bytes are joined only if their answers say the same."""

    etag: str | None
    modified: str | None
    size: int | None


def download(url: str, path: Path, sha256: str | None) -> None:
    """Download `url` to `path`, which appears only when it is whole. The caller holds the lock on `path`."""
    try:
        part = _receive_patiently(url, path, is_checked=sha256 is not None)
    except requests.HTTPError as error:
        raise ConnectionError(f"the server answered {error}") from error
    except requests.RequestException as error:  # Its own text is several lines about the connection pool.
        raise ConnectionError(f"the server is out of reach, or broke off ({type(error).__name__})") from error
    if sha256 is not None and (found := file_hash(part)) != sha256:
        part.unlink()
        raise OSError(f"what arrived has the SHA-256 {found}, not {sha256}")
    publish(part, path)


def _receive_patiently(url: str, path: Path, is_checked: bool) -> Path:
    """Try again for as long as that gets further, and a few times more. Return the finished part."""
    with _request(url) as response:  # A wrong address or a missing network fails here, at once.
        version = _version_of(response)
    furthest, pauses = _part_file(path, version).stat().st_size, list(PAUSES)
    while True:
        start = _bytes_to_keep(_part_file(path, version), version, is_checked)
        try:
            if start != version.size:
                with _request(url, start) as response:
                    asked, version = version, _version_of(response)
                    if _is_partial(response) and version != asked:
                        raise requests.ConnectionError("the file changed on the server")
                    _receive(response, _part_file(path, version), version.size)
                    if version.size is None and not is_checked:
                        _check_end(response, _part_file(path, version))
            return _part_file(path, version)
        except requests.RequestException as error:
            if error.response is not None and error.response.status_code == requests.codes.range_not_satisfiable:
                _part_file(path, version).unlink()  # The file has become shorter than what we have.
            if (size := _part_file(path, version).stat().st_size) > furthest:
                furthest, pauses = size, list(PAUSES)
            elif pauses:
                time.sleep(pauses.pop(0))
            else:
                raise


def _request(url: str, start: int = 0) -> requests.Response:
    headers = {"Accept-Encoding": "identity"}  # So that the server counts the bytes as we do.
    if start:
        headers["Range"] = f"bytes={start}-"
    response = requests.get(url, headers=headers, stream=True, timeout=STALL_SECONDS)
    response.raise_for_status()
    return response


def _is_partial(response: requests.Response) -> bool:
    return response.status_code == requests.codes.partial_content


def _version_of(response: requests.Response) -> _Version:
    headers = response.headers
    size = int(headers["Content-Length"]) if "Content-Length" in headers else None
    if size is not None and _is_partial(response):
        size += int(str(response.request.headers["Range"]).removeprefix("bytes=").removesuffix("-"))
    return _Version(headers.get("ETag"), headers.get("Last-Modified"), size)


def _part_file(path: Path, version: _Version) -> Path:
    """Name the unfinished file after its version, and drop the parts of other versions."""
    stamps = [None if stamp is None else str(stamp) for stamp in version]
    name = hashlib.sha256(repr(stamps).encode()).hexdigest()[:8]
    part = path.with_name(f"{path.name}.{name}.part")
    for other in path.parent.glob(f"{glob.escape(path.name)}.{'[0-9a-f]' * len(name)}.part"):
        if other != part:
            other.unlink()
    part.touch()
    return part


def _bytes_to_keep(part: Path, version: _Version, is_checked: bool) -> int:
    """Go on from `part` only if it can be the start of the file, and a change of the file would be noticed."""
    notices_changes = is_checked or version.etag is not None or version.modified is not None
    return part.stat().st_size if notices_changes and part.stat().st_size <= (version.size or 0) else 0


def _receive(response: requests.Response, part: Path, size: int | None) -> None:
    """A server that cannot resume sends the whole file again."""
    with naming(part), part.open("ab" if _is_partial(response) else "wb") as file:
        bar = progress_bar(response.url.rpartition("/")[2], initial=file.tell(), total=size, unit="B", unit_scale=True)
        with bar:
            for block in response.iter_content(BLOCK_BYTES):
                bar.update(file.write(block))
    if size is not None and part.stat().st_size != size:
        raise requests.ConnectionError(f"{part.stat().st_size:,} of {size:,} bytes arrived")


def _check_end(response: requests.Response, part: Path) -> None:
    """With no length and no hash, only chunks or a zip file's directory mark the end. A hang-up may be a break."""
    if "chunked" not in response.headers.get("Transfer-Encoding", "") and not zipfile.is_zipfile(part):
        part.unlink()
        raise OSError("the server gave no length, so what arrived may have been cut short")
