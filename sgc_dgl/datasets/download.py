"""Downloading one file. After a stall, a broken connection or a kill, it goes on from the bytes that it has."""

import glob
import hashlib
import time
from pathlib import Path

import requests

from sgc_dgl.atomic import file_hash, naming, publish
from sgc_dgl.progress import progress_bar

STALL_SECONDS = 30
PAUSES = (1, 5, 20)  # Seconds before each further try, while the tries bring nothing new.
BLOCK_BYTES = 2**16


def download(url: str, path: Path, sha256: str | None) -> None:
    """Download `url` to `path`, which appears only when it is whole. The caller holds the lock on `path`."""
    try:
        with _request(url) as response:
            size = int(response.headers["Content-Length"]) if "Content-Length" in response.headers else None
            part = _part_file(path, response)
        _receive_patiently(url, part, size)
    except requests.HTTPError as error:
        raise ConnectionError(f"the server answered {error}") from error
    except requests.RequestException as error:  # Its own text is several lines about the connection pool.
        raise ConnectionError(f"the server is out of reach, or broke off ({type(error).__name__})") from error
    if sha256 is not None and (found := file_hash(part)) != sha256:
        part.unlink()
        raise OSError(f"what arrived has the SHA-256 {found}, not {sha256}")
    publish(part, path)


def _request(url: str, start: int = 0) -> requests.Response:
    headers = {"Accept-Encoding": "identity"}  # So that the server counts the bytes as we do.
    if start:
        headers["Range"] = f"bytes={start}-"
    response = requests.get(url, headers=headers, stream=True, timeout=STALL_SECONDS)
    response.raise_for_status()
    return response


def _part_file(path: Path, response: requests.Response) -> Path:
    """Name the unfinished file after the version on the server, and drop the parts of other versions."""
    stamps = [response.headers.get(name) for name in ("ETag", "Last-Modified", "Content-Length")]
    version = hashlib.sha256(repr(stamps).encode()).hexdigest()[:8]
    part = path.with_name(f"{path.name}.{version}.part")
    for other in path.parent.glob(f"{glob.escape(path.name)}.{'[0-9a-f]' * len(version)}.part"):
        if other != part:
            other.unlink()
    part.touch()
    return part


def _receive_patiently(url: str, part: Path, size: int | None) -> None:
    """Try again for as long as that gets further, and a few times more."""
    furthest, pauses = part.stat().st_size, list(PAUSES)
    while part.stat().st_size != size:
        try:
            _receive(url, part, size)
            return
        except requests.RequestException:
            if part.stat().st_size > furthest:
                furthest, pauses = part.stat().st_size, list(PAUSES)
            elif pauses:
                time.sleep(pauses.pop(0))
            else:
                raise


def _receive(url: str, part: Path, size: int | None) -> None:
    """Ask for what `part` lacks. A server that cannot resume sends the whole file again."""
    with _request(url, start=part.stat().st_size if size else 0) as response:
        resumed = response.status_code == requests.codes.partial_content
        with naming(part), part.open("ab" if resumed else "wb") as file:
            bar = progress_bar(url.rpartition("/")[2], initial=file.tell(), total=size, unit="B", unit_scale=True)
            with bar:
                for block in response.iter_content(BLOCK_BYTES):
                    bar.update(file.write(block))
    if size is not None and part.stat().st_size != size:
        raise requests.ConnectionError(f"{part.stat().st_size:,} of {size:,} bytes arrived")
