"""`precompute` equals the dense formula, stays in its budget, and survives being killed."""

import os
import re
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sgc_dgl import filters, precompute
from sgc_dgl.cli import main
from sgc_dgl.kernels.cpu import hops, simd, sorting
from sgc_dgl.tasks.out_of_core import budget, sources
from sgc_dgl.tasks.out_of_core.store import Store
from tests.reference import assert_close, dense_filter, random_edges

NODES, WEIGHTS = 50, filters.ssgc(3)
EDGES = random_edges(NODES, 150).numpy()
FEATURES = np.random.default_rng(0).standard_normal((NODES, 150), np.float32)
ROOMY = {"max_memory": "1TB"}  # The test process holds whatever the other tests left.
posix_only = pytest.mark.skipif(sys.platform != "linux", reason="signals and /proc")


def expected(edges=EDGES, features=FEATURES, weights=WEIGHTS, directed=False):
    edges = edges if directed else np.unique(np.hstack([edges, edges[::-1]]), axis=1)
    return dense_filter(torch.tensor(edges), torch.tensor(features), weights)


def check(path, *args, **kwargs):
    assert_close(torch.from_numpy(np.load(path)), expected(*args, **kwargs))


@pytest.fixture
def files(tmp_path):
    np.save(tmp_path / "E.npy", EDGES), np.save(tmp_path / "X.npy", FEATURES)
    return tmp_path / "E.npy", tmp_path / "X.npy", tmp_path / "H.npy"


def arguments(files, *more):
    edges, features, out = map(str, files)
    return ["precompute", "--edges", edges, "--features", features, "--out", out, "--k", "3", *more]


@pytest.fixture
def writes(monkeypatch):
    """The columns of the panels written so far. A write is interrupted once there are `writes.limit`."""
    seen, real = SimpleNamespace(columns=[], limit=None), Store.write

    def write(self, job, columns, parts):
        if len(seen.columns) == seen.limit:
            raise KeyboardInterrupt
        real(self, job, columns, parts)
        seen.columns.append(columns)

    monkeypatch.setattr(Store, "write", write)
    return seen


@given(
    count=st.integers(0, 200),
    width=st.sampled_from([1, 5, 37, 70]),
    k=st.integers(0, 3),
    directed=st.booleans(),
    widths=st.sampled_from([(4,), (16,), (64,)]),
)
def test_any_graph_in_any_panels_and_chunks(tmp_path_factory, count, width, k, directed, widths):
    out, edges = tmp_path_factory.mktemp("any") / "H.npy", random_edges(NODES, count, count).numpy()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "CHUNK_BYTES", 256)
        patch.setattr(budget, "WIDTHS", widths)
        precompute(edges, FEATURES[:, :width], out, filters.ssgc(k), directed=directed, **ROOMY)
    check(out, edges, FEATURES[:, :width], filters.ssgc(k), directed)
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize(
    ("edges", "features"),
    [
        (np.ascontiguousarray(EDGES.T), np.asfortranarray(FEATURES)),
        (EDGES.astype(np.uint16), FEATURES.astype(np.float64)),
        (EDGES.astype(">i4"), FEATURES.astype(np.float16)),
        (EDGES.astype(np.uint64), FEATURES > 0),
    ],
)
def test_files_in_any_layout_and_dtype(files, device, edges, features):
    np.save(files[0], edges), np.save(files[1], features)
    precompute(*files, WEIGHTS, device=device, **ROOMY)
    check(files[2], features=features)


@pytest.mark.parametrize("rows", [[7, 3, 7], np.arange(NODES) % 3 == 0, []], ids=["ids", "mask", "none"])
def test_listed_rows_as_float16_from_the_command_line(files, tmp_path, rows):
    np.save(tmp_path / "R.npy", rows)
    assert main(arguments(files, "--rows", str(tmp_path / "R.npy"), "--dtype", "float16", "--max-memory", "1TB")) == 0
    assert np.load(files[2]).dtype == np.float16
    assert_close(torch.from_numpy(np.load(files[2])), expected()[rows])


def test_it_goes_on_from_the_finished_panels_even_with_other_widths(files, writes, monkeypatch):
    whole = precompute(*files[:2], files[2].with_name("whole.npy"), WEIGHTS, **ROOMY)
    writes.columns, writes.limit = [], 1
    with pytest.raises(KeyboardInterrupt):
        precompute(*files, WEIGHTS, **ROOMY)
    assert not files[2].exists()
    writes.limit = None
    monkeypatch.setattr(budget, "WIDTHS", (32,))
    assert precompute(*files, WEIGHTS, **ROOMY).tobytes() == whole.tobytes()
    assert writes.columns == [range(64), range(64, 96), range(96, 128), range(128, 150)]


@pytest.mark.parametrize("change", ["features", "edges", "weights", "directed", "cut panel"])
def test_it_notices_what_changed_meanwhile(files, writes, change):
    writes.limit = 2
    with pytest.raises(KeyboardInterrupt):
        precompute(*files, WEIGHTS, **ROOMY)
    writes.limit = None
    if change == "cut panel":
        os.truncate(next(files[2].parent.glob("*.partial/*")), 100)
    elif change in ("features", "edges"):
        path = files[change == "features"]
        before = path.stat()
        np.load(path, mmap_mode="r+")[0, 5] = 9
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    weights = filters.sgc(3) if change == "weights" else WEIGHTS
    precompute(*files, weights, directed=change == "directed", **ROOMY)
    check(files[2], np.load(files[0]), np.load(files[1]), weights, change == "directed")


KILLED = """
import os, signal, sys
from sgc_dgl import atomic, cli
from sgc_dgl.tasks.out_of_core import budget, store
budget.WIDTHS, calls, real = (16,), [], atomic.publish
def publish(*paths):
    calls.append(paths)
    if os.environ.get("RANK", "1") == "1" and len(calls) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    real(*paths)
atomic.publish = store.publish = publish
sys.exit(cli.main(sys.argv[2:]))
"""


@posix_only
@pytest.mark.parametrize("fatal_write", [3, 11], ids=["in a panel", "in the result"])
def test_after_a_kill_the_same_command_gives_the_same_bytes(files, writes, fatal_write):
    files[2].write_bytes(b"an earlier result")
    killed = subprocess.run([sys.executable, "-c", KILLED, str(fatal_write), *arguments(files, "--max-memory", "1TB")])
    assert (killed.returncode, files[2].read_bytes()) == (-signal.SIGKILL, b"an earlier result")
    assert main(arguments(files, "--max-memory", "1TB")) == 0
    assert sum(map(len, writes.columns)) == max(0, 150 - 16 * (fatal_write - 1))
    assert sorted(path.name for path in files[2].parent.iterdir()) == ["E.npy", "H.npy", "X.npy"]
    assert np.load(files[2]).tobytes() == precompute(*files, WEIGHTS, **ROOMY).tobytes()


@posix_only
@pytest.mark.parametrize("device", ["cuda" if torch.cuda.is_available() else "cpu"])
def test_two_ranks_with_one_killed_midway(files, tmp_path, device):
    (tmp_path / "killed.py").write_text(KILLED)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--local-addr", "127.0.0.1"]
    torchrun += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--rdzv-conf", "is_host=1"]
    options = {"env": os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, "capture_output": True, "text": True, "timeout": 300}
    command = arguments(files, "--max-memory", "1TB", "--device", device)
    assert subprocess.run([*torchrun, tmp_path / "killed.py", "3", *command], **options).returncode != 0
    left = {path.name.split(".")[1] for path in tmp_path.glob("*.partial/[!.]*")}
    assert {"16-32", "48-64"} <= left and "80-96" not in left and not files[2].exists()
    again = subprocess.run([*torchrun, "-m", "sgc_dgl", *command], **options)
    assert again.returncode == 0, again.stderr
    assert again.stdout.count("Wrote") == 1
    assert np.load(files[2]).tobytes() == precompute(*files, WEIGHTS, device=device, **ROOMY).tobytes()
    check(files[2])


@posix_only
def test_the_amount_that_a_refusal_names_is_enough_and_is_kept(files):
    np.save(files[0], random_edges(400_000, 2_000_000).numpy())
    np.save(files[1], np.ones((400_000, 128), np.float32))
    program = "import sys, sgc_dgl.cli; sgc_dgl.cli.main(sys.argv[1:]); print(open('/proc/self/status').read())"

    def run(size):
        command = [sys.executable, "-c", program, *arguments(files, "--device", "cpu", "--max-memory", size)]
        return subprocess.run(command, capture_output=True, text=True)

    needed = re.search(r"needs ([\d.]+)GB", run("100MB").stderr)[1]
    assert not files[2].exists()
    peak = int(re.search(r"VmHWM:\s*(\d+)", run(f"{needed}GB").stdout)[1]) * 1024
    assert files[2].exists() and peak <= float(needed) * 1e9


def test_a_full_disk_is_refused_with_the_amount(files, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=2 * FEATURES.nbytes - 1))
    with pytest.raises(OSError, match=r"needs 0\.01GB of disk"):
        precompute(*files, WEIGHTS, **ROOMY)


@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize("size", [0, 20, 500])
def test_truncated_files_are_named(files, which, size):
    os.truncate(files[which], size)
    with pytest.raises(ValueError, match=rf"{files[which].name} is cut short"):
        precompute(*files, WEIGHTS, **ROOMY)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"edges": np.array([[0, 1, 2], [1, 2**40, 3]])}, f"Edge 1 joins nodes 1 and {2**40}"),
        ({"edges": np.array([[0, 1, -1], [1, 2, 3]])}, "Edge 2 joins nodes -1"),
        ({"edges": EDGES.astype(float)}, "edges must be integers"),
        ({"features": FEATURES[0]}, "features must be"),
        ({"features": FEATURES * 1e6, "dtype": "float16"}, "too large for float16"),
        ({"rows": [NODES]}, "rows holds the id 50"),
        ({"dtype": "int8"}, "dtype"),
        ({"max_memory": "lots"}, "max_memory"),
        ({"device": "cuda:99"}, "device"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(tmp_path, change, message):
    with pytest.raises(ValueError, match=message):
        precompute(
            **{"edges": EDGES, "features": FEATURES} | ROOMY | change, out=tmp_path / "H.npy", hop_weights=WEIGHTS
        )
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_an_input_is_never_overwritten(files):
    with pytest.raises(ValueError, match="one of the inputs"):
        precompute(files[0], np.load(files[1], mmap_mode="r"), files[1], WEIGHTS, **ROOMY)


def test_sizes():
    sizes = {"4GB": 4 * 10**9, "1.5 gb": 15 * 10**8, "512MiB": 2**29, "2G": 2 * 10**9, 1000: 1000}
    assert {size: budget.parse_size(size) for size in sizes} == sizes


@posix_only
def test_offsets_past_two_to_the_31(tmp_path):
    """The large arrays are sparse files, of which only a few pages exist."""

    def huge(name, shape, dtype):
        return np.asarray(np.memmap(tmp_path / name, dtype, "w+", shape=shape))

    nodes, first = 2**27 + 9, 2**32 + 5  # With 16 columns, the last rows start past 2^31 too.
    a, b = nodes - 2, nodes - 1
    cursors, indices = huge("indptr", nodes + 1, np.int64), huge("indices", first + 3, np.int32)
    cursors[a:] = first, first, first + 2
    sorting.place(np.int32([a, b, a]), np.int32([b, a, a]), cursors[1:], indices, None)
    assert (cursors[a:] - first).tolist() == [0, 2, 3]
    x, buffers, scale = (
        huge("x", (nodes, 16), np.float32),
        huge("z", (2, nodes, 16), np.float32),
        huge("s", nodes, "f4"),
    )
    x[a], x[b], scale[a:] = 1, 10, 1
    job = cursors, indices, None, scale, scale, x, np.float32([0, 0, 1]), np.zeros(16, "f4"), x
    for step in range(3):
        hops._step(0, step, a, nodes, buffers, *job, simd.prototype(x.dtype, 16))
    assert x[a:, 15].tolist() == [12, 11]
