"""The `sgc-dgl` command: arguments in, files out.

Each command is a module with `add_arguments(parser)` and `run(args)`, and the first line of its docstring is its help.
Heavy libraries are imported inside `run`, so that `--help` answers at once.
"""

import argparse
import atexit
import gc
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from sgc_dgl import __version__
from sgc_dgl.cli.inputs import as_flag
from sgc_dgl.questions import Question

COMMANDS = ("train", "predict", "cluster", "precompute")
_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory")  # as torch says it, on a GPU and on the CPU


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. A failure is one line on standard error."""
    if argv is None:
        # The process is ours. Searching the libraries' modules for garbage, as they load and again as they go, would
        # take a third of a small job's time.
        gc.set_threshold(1_000_000)
        atexit.register(_skip_last_collection)
    args = build_parser().parse_args(argv)
    try:
        args.run(args)
    except KeyboardInterrupt:
        return fail("interrupted.", status=130)
    except MemoryError as error:
        return fail(f"out of memory. {error}")
    except OSError as error:
        return fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except Question as question:
        return fail(question.advice.spelt(as_flag))
    except (ValueError, TypeError, ImportError) as error:
        return fail(str(error))
    except RuntimeError as error:
        if not _OUT_OF_MEMORY.search(str(error)):
            raise
        return fail(f"out of memory. {error}")
    return 0


def build_parser() -> argparse.ArgumentParser:
    parser = OneLineParser(prog="sgc-dgl", description="Predict or cluster the nodes of a graph with SGC and SSGC.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"{__name__}.{name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=summary)
        command.register("action", None, StoreOnce)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


class OneLineParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(fail(f"{message}. See `{self.prog} --help`.", status=2))


class StoreOnce(argparse.Action):
    """In place of argparse's default, which would drop the first of two values without a word."""

    def __call__(self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: Any, flag: Any = None) -> None:
        if vars(args).setdefault("given", {}).setdefault(self.dest, value) != value:
            parser.error(f"{flag} is given twice, and takes one value")
        setattr(args, self.dest, value)


def fail(message: str, status: int = 1) -> int:
    print("sgc-dgl: error:", *message.splitlines(), file=sys.stderr)
    return status


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # Its bindings would print every object that is left.
        gc.freeze()
