"""Where data sets live on disk, and how missing files get there. Nothing here prompts, or touches a user's file."""

import errno
import lzma
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from sgc_dgl.atomic import file_hash, locked, naming
from sgc_dgl.datasets.download import download

Folder = str | os.PathLike[str] | None

# What zipfile, gzip, NumPy and pandas raise for wrong bytes. The last covers unknown methods and encryption.
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, KeyError, ValueError, RuntimeError)


def data_folder(data_dir: Folder = None) -> Path:
    """The folder of all data sets: `data_dir`, else the variable `SGC_DGL_DATA`, else the user's cache."""
    chosen = data_dir or os.environ.get("SGC_DGL_DATA")
    return Path(chosen).expanduser() if chosen else cache_folder()


def cache_folder() -> Path:
    """The user's cache for this package."""
    return platformdirs.user_cache_path("sgc_dgl")


def fetch(subfolder: str, base_url: str, hashes: Mapping[str, str | None], data_dir: Folder = None) -> dict[str, Path]:
    """Give the path of each file in `hashes` (name -> SHA-256), checked, and downloaded first if it is missing.

    The files lie in `subfolder` of the data folder, or in the data folder itself. A name is the file's address
    below `base_url`, and its last part is the name on disk. A file whose hash is None is not checked.
    """
    root = data_folder(data_dir)
    on_disk = {name: Path(name).name for name in hashes}
    folder = root / subfolder if _lacking(root, list(on_disk.values())) else root
    paths = {name: folder / file for name, file in on_disk.items()}
    for name, path in paths.items():
        if not path.is_file():
            missing = ", ".join(other for other in paths if not paths[other].is_file())
            advice = f"put {missing} from {base_url} into {folder}"
            _download_once(base_url + name, path, hashes[name], advice, data_dir)
        if hashes[name] is not None and (found := file_hash(path)) != hashes[name]:
            raise ValueError(
                f"{path} is not the published file: its SHA-256 is {found}, not {hashes[name]}. "
                f"Move it away, or replace it with {base_url}{name}."
            )
    return paths


def fetch_archive(url: str, inside: str, folders: Sequence[str], needed: Sequence[str], data_dir: Folder) -> Path:
    """Give the folder that has the `needed` files: one of `folders` in the data folder, or the data folder itself.

    If there is none, the zip file at `url` is downloaded, unless it lies in the data folder already, and its folder
    `inside` becomes the first of `folders`.
    """
    root = data_folder(data_dir)
    for folder in (*(root / name for name in folders), root):
        if not _lacking(folder, needed):
            return folder
    target, archive = root / folders[0], root / url.rpartition("/")[2]
    if not _in_use(target):
        _download_once(url, archive, None, f"put {url} into {root}", data_dir)
        with locked(target):
            if not _in_use(target):  # Or another process unpacked it meanwhile.
                _extract(archive, inside, target, needed, advice=f"Move it away, or replace it with {url}.")
    if missing := _lacking(target, needed):
        raise FileNotFoundError(f"{target} lacks {missing}. Add them from {url}, or move that folder away.")
    return target


@contextmanager
def reading(path: Path, advice: str = "Replace it with the published file.") -> Iterator[None]:
    """Turn whatever a library raises for wrong bytes in `path` into a `ValueError` that names the file."""
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        # gzip and bz2 report damage with no error number, and a damaged offset makes zipfile seek before the start.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise ValueError(f"{path} is damaged ({error}). {advice}") from error


def _lacking(folder: Path, files: Sequence[str]) -> str:
    return ", ".join(file for file in files if not (folder / file).is_file())


def _in_use(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def _download_once(url: str, path: Path, sha256: str | None, advice: str, data_dir: Folder) -> None:
    """Download `url`, unless `path` is there or another process brings it. If that fails, the error gives `advice`."""
    if path.is_file():
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path):
            if not path.is_file():
                download(url, path, sha256)
    except OSError as error:  # Network errors are OSErrors too.
        elsewhere = "give another data folder" if data_dir else "set SGC_DGL_DATA to another data folder"
        raise FileNotFoundError(
            f"{path} is missing, and downloading it failed: {error.strerror or error}. "
            f"Run again to go on, {advice}, or {elsewhere}."
        ) from error


def _extract(archive: Path, inside: str, target: Path, needed: Sequence[str], advice: str) -> None:
    """Make the folder `inside` of `archive` appear as `target` in one step. The caller holds the lock on `target`."""
    scratch = target.with_name(f".{target.name}.unpacking")
    shutil.rmtree(scratch, ignore_errors=True)  # What a killed run left.
    try:
        with naming(target), reading(archive, advice), zipfile.ZipFile(archive) as contents:
            contents.extractall(scratch)
        if missing := _lacking(scratch / inside, needed):
            raise ValueError(f"{archive} lacks {missing}. {advice}")
        if target.is_dir():
            target.rmdir()  # It is empty, but Windows would not rename on to it.
        (scratch / inside).replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
