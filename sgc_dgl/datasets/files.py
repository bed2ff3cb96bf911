"""Where data sets live on disk, and how missing files get there. Nothing here prompts, overwrites or deletes."""

import os
import sys
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

Folder = str | os.PathLike[str] | None


def data_folder(data_dir: Folder = None) -> Path:
    """The folder of all data sets: `data_dir`, else the variable `SGC_DGL_DATA`, else the user's cache."""
    chosen = data_dir or os.environ.get("SGC_DGL_DATA")
    return Path(chosen).expanduser() if chosen else cache_folder()


def cache_folder() -> Path:
    """The user's cache for this package."""
    import pooch

    return Path(pooch.os_cache("sgc_dgl"))


def fetch(subfolder: str, base_url: str, hashes: Mapping[str, str | None], data_dir: Folder = None) -> dict[str, Path]:
    """Give the path of each file in `hashes` (name -> SHA-256), checked, and downloaded first if it is missing.

    The files lie in `subfolder` of the data folder, or in the data folder itself. A name is the file's address
    below `base_url`, and its last part is the name on disk. A file whose hash is None is not checked.
    """
    import pooch

    root = data_folder(data_dir)
    folder = root if all((root / Path(name).name).is_file() for name in hashes) else root / subfolder
    paths = {name: folder / Path(name).name for name in hashes}
    missing = [name for name, path in paths.items() if not path.is_file()]
    for name, path in paths.items():
        if name in missing:
            wanted = ", ".join(missing[missing.index(name) :])
            download(base_url + name, path, hashes[name], advice=f"Put {wanted} from {base_url} into {folder}")
        elif hashes[name] is not None and (found := pooch.file_hash(str(path))) != hashes[name]:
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
        if all((folder / file).is_file() for file in needed):
            return folder
    target, archive = root / folders[0], root / url.rpartition("/")[2]
    if target.is_dir() and any(target.iterdir()):
        missing = ", ".join(file for file in needed if not (target / file).is_file())
        raise FileNotFoundError(f"{target} lacks {missing}. Add them from {url}, or move that folder away.")
    if not archive.is_file():
        download(url, archive, None, advice=f"Put {url} into {root}")
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=root) as scratch:
        unpacked = Path(scratch) / "archive"
        try:
            with zipfile.ZipFile(archive) as contents:
                contents.extractall(unpacked)
        except zipfile.BadZipFile as error:
            raise ValueError(f"{archive} is damaged. Move it away, or replace it with {url}.") from error
        if missing := ", ".join(file for file in needed if not (unpacked / inside / file).is_file()):
            raise ValueError(f"{archive} lacks {missing}. Move it away, or replace it with {url}.")
        (unpacked / inside).replace(target)
    return target


def download(url: str, path: Path, sha256: str | None, advice: str) -> None:
    """Download `url` to the new file `path`, whole or not at all. If that fails, the error gives `advice`."""
    import pooch

    try:
        pooch.retrieve(url, sha256, fname=path.name, path=path.parent, progressbar=sys.stderr.isatty())
    except (OSError, ValueError) as error:  # Network errors are OSErrors, and a wrong hash is a ValueError.
        raise FileNotFoundError(
            f"{path} is missing, and downloading it failed ({type(error).__name__}). {advice}, "
            "or name another data folder with data_dir (--data-dir) or SGC_DGL_DATA."
        ) from error
