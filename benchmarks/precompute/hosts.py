"""Run `sgc-dgl precompute` on two hosts under `torchrun`, and compare its bytes with those of one (Linux, as root).

The hosts are network namespaces, joined by a virtual cable. They share this machine's cores and its disk.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness import ROOT, print_header, print_row, time_process, timed
from benchmarks.precompute.speed import command, write_inputs
from sgc_dgl.atomic import file_hash

HOSTS = [f"sgc-dgl-{os.getpid()}-{number}" for number in range(2)]
ADDRESSES = ["192.0.2.1", "192.0.2.2"]  # They are reserved for examples, and exist only inside the namespaces.


def ip(line):
    subprocess.run(["ip", *line.split()], check=True)


def make_hosts(stack):
    for host in HOSTS:
        ip(f"netns add {host}")
        stack.callback(ip, f"netns delete {host}")
    ip(f"-n {HOSTS[0]} link add cable type veth peer name cable netns {HOSTS[1]}")
    for host, address in zip(HOSTS, ADDRESSES, strict=True):
        ip(f"-n {host} address add {address}/24 dev cable")
        ip(f"-n {host} link set cable up")
        ip(f"-n {host} link set lo up")


def run_on_hosts(arguments):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nnodes", 2, "--master-addr", ADDRESSES[0]]
    processes = []
    for rank, host in enumerate(HOSTS):
        line = ["ip", "netns", "exec", host, *launcher, "--node-rank", rank, *arguments]
        environment = os.environ | {"GLOO_SOCKET_IFNAME": "cable"}
        processes.append(subprocess.Popen(map(str, line), cwd=ROOT, env=environment, stdout=subprocess.DEVNULL))
    if any([process.wait() for process in processes]):  # noqa: C419  # Wait for both.
        raise SystemExit("A host failed.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    args = parser.parse_args()
    with ExitStack() as stack:
        try:
            make_hosts(stack)
        except (FileNotFoundError, subprocess.CalledProcessError):
            return print("Skipped: this needs the program `ip`, and the right to make network namespaces.")
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        write_inputs(folder, args.nodes)
        threads = ["--threads", max(1, os.cpu_count() // 2)]
        alone = time_process(*command(folder, "one.npy", *threads)).seconds
        together, _ = timed(run_on_hosts, command(folder, "two.npy", *threads))
        if file_hash(folder / "one.npy") != file_hash(folder / "two.npy"):
            raise SystemExit("Two hosts wrote other bytes than one.")
        print_header("Seconds, with half the cores for each host", "One host", "Two hosts")
        print_row("SSGC, k = 16", alone, together)


if __name__ == "__main__":
    main()
