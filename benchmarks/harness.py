"""Checking, timing and measuring memory, in one way for all benchmarks."""

import ctypes
import gc
import math
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import torch

# A process starts with its parent's peak memory, so a small one stands in between.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print()
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
ROOT = Path(__file__).resolve().parents[1]
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # From glibc's malloc.h.


class Process(NamedTuple):
    seconds: float
    peak_gb: float
    printed: str


def keep_freed_memory():
    """Put glibc's allocator in the steady state of a long job, in which no contender pays for page faults."""
    if sys.platform == "linux":
        ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, -1)


def parse_arguments(parser):
    """Parse the command line, and put the allocator in its steady state unless a flag turns this off."""
    parser.add_argument("--default-allocator", action="store_true", help="let every contender pay for its page faults")
    args = parser.parse_args()
    if not args.default_allocator:
        keep_freed_memory()
    return args


def time_process(*arguments, rounds=1):
    """Run Python with `arguments` in the project's root, and return the run of median length."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    runs = []
    for _ in range(rounds):
        output = subprocess.check_output(command, cwd=ROOT, text=True)
        printed, _, last_line = output.rstrip().rpartition("\n")
        seconds, peak_kb = map(float, last_line.split())
        runs.append(Process(seconds, peak_kb * 1024 / 1e9, printed))
    return statistics.median_low(runs)


def timed(call, *arguments, **options):
    """Return the seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = call(*arguments, **options)
    return time.perf_counter() - start, result


def check_agreement(calls, tolerance=1e-4):
    """Run each call once, and stop unless all give the first one's tensors."""
    expected = None
    for name, call in calls.items():
        result = call()
        tensors = [tensor.detach() for tensor in (result if isinstance(result, tuple) else (result,))]
        expected = expected or tensors
        for mine, theirs in zip(tensors, expected, strict=True):
            error = float((mine.float() - theirs.float()).norm() / theirs.float().norm())
            if not error <= tolerance:
                raise SystemExit(f"{name} differs from {next(iter(calls))} by {error:.1e}")


def time_together(calls, device="cpu", rounds=3, seconds=0.15):
    """Return each warm call's median time in milliseconds. The calls take turns, so that all meet the same noise."""
    samples = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            if device == "cpu":
                call()  # Untimed: it meets the caches and the free memory as the last contender left them.
            deadline = time.perf_counter() + seconds
            samples[name].append(_time_once(call, device))
            while time.perf_counter() < deadline:
                samples[name].append(_time_once(call, device))
    return {name: statistics.median(times) for name, times in samples.items()}


def _time_once(call, device):
    if device == "cpu":
        start = time.perf_counter()
        call()
        return 1e3 * (time.perf_counter() - start)
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    call()
    stop.record()
    stop.synchronize()
    return start.elapsed_time(stop)


def peak_memory(call, device="cpu"):
    """Return how many MB a call adds at its peak: allocated on the GPU, or resident on the CPU (Linux only)."""
    gc.collect()
    if device != "cpu":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        call()
        return (torch.cuda.max_memory_allocated() - before) / 1e6
    if sys.platform != "linux":
        return math.nan
    ctypes.CDLL(None).malloc_trim(0)  # Give back freed memory, which the call would reuse unseen.
    Path("/proc/self/clear_refs").write_text("5")  # Reset the high-water mark.
    before = resident("VmRSS")
    call()
    return resident("VmHWM") - before


def resident(field):
    """A figure of this process's memory, in MB."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def copy_bandwidth(device="cpu"):
    """Bytes read plus bytes written by a large copy, in GB/s."""
    source, target = torch.rand(2, 2**27, device=device)
    milliseconds = time_together({"copy": lambda: target.copy_(source)}, device)["copy"]
    return 2 * source.nbytes / milliseconds / 1e6


def hop_bytes(nodes, entries, width):
    """What a float32 hop reads and writes if no cache helps: an index and a row for each entry, and each row once."""
    return 4 * (entries * (1 + width) + nodes * width)


def summary(ratios, decimals=1):
    """The geometric mean of some speed-ups, and the worst of them."""
    return f"{statistics.geometric_mean(ratios):.{decimals}f}x ({min(ratios):.{decimals}f}x)" if ratios else ""


def print_row(*cells):
    """Print one row of a Markdown table, with numbers to about three figures."""
    shown = [(f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}") if isinstance(cell, float) else cell for cell in cells]
    print("|", " | ".join(map(str, shown)), "|", flush=True)


def print_header(*titles):
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))
