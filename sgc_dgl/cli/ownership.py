"""Which files in a folder a command may replace: only those that it wrote there itself.

metrics.json names the command and holds each other file's checksum. A file that it does not vouch for is somebody's
work.
"""

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from sgc_dgl.atomic import file_hash

METRICS = "metrics.json"


class _Record(NamedTuple):
    command: str | None
    checksums: dict[str, str]

    def vouches_for(self, path: Path) -> bool:
        return path.is_file() and path.name in self.checksums and self.checksums[path.name] == file_hash(path)


def earlier_results(folder: Path, command: str, names: Collection[str]) -> list[Path]:
    """The files of `command`'s last run here, but for metrics.json. Raises if another file has one of `names`."""
    record = _read_record(folder)
    if record.command not in (None, command):
        raise ValueError(f"{folder} holds the results of `sgc-dgl {record.command}`. Choose another --out.")
    own = [path for path in folder.iterdir() if record.vouches_for(path)]
    for name in names if record.command else (METRICS, *names):
        if os.path.lexists(folder / name) and folder / name not in own:
            why = "has changed since it was written by" if name in record.checksums else "was not written by"
            way_out = "Move it, or choose another --out."
            raise ValueError(f"{folder / name} {why} `sgc-dgl {command}`, and would be replaced. {way_out}")
    return own


def _read_record(folder: Path) -> _Record:
    try:
        metrics = json.loads((folder / METRICS).read_bytes())
        return _Record(metrics["command"], dict(metrics["files"]))
    except (ValueError, KeyError, TypeError, FileNotFoundError, IsADirectoryError):
        return _Record(None, {})  # There is none, or it is some other program's.
