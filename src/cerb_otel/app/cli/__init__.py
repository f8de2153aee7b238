"""The `cerb-otel` command: arguments in, tables out."""

import argparse
import gc
import importlib
import io
import keyword
import os
import sys
from collections.abc import Sequence
from importlib import metadata
from typing import NoReturn

from cerb_otel.app.cli import stored, terminal
from cerb_otel.app.cli.failure import Failure
from cerb_otel.prices import Prices, PriceSettingError
from cerb_otel.prices.swaps import SwapError

# Each is a module here with `add_to(commands)`. It imports no extra until it runs.
_COMMANDS = (
    *("run", "console", "sync", "diagnose", "import", "report", "export", "explain", "compare"),
    *("reprice", "prune", "doctor"),
)


class _Parser(argparse.ArgumentParser):
    """Escapes the arguments that an error quotes."""

    def error(self, message: str) -> NoReturn:
        super().error(terminal.printable_lines(message))


def main(argv: Sequence[str] | None = None) -> int:
    # A command makes millions of small objects, and hardly a cycle.
    gc.set_threshold(50_000)
    parser = _Parser(prog="cerb-otel", description="See where an AI agent's time and tokens go.")
    parser.add_argument("--version", action="version", version=metadata.version("cerb-otel"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    argv = sys.argv[1:] if argv is None else argv
    # Importing them all would take longer than most commands do.
    for name in argv[:1] if argv and argv[0] in _COMMANDS else _COMMANDS:
        module = f"{name}_" if keyword.iskeyword(name) else name
        importlib.import_module(f"{__name__}.{module}").add_to(commands)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name, or the sign of a lower bound, may be beyond the terminal's encoding.
        sys.stdout.reconfigure(errors="replace")
    with terminal.escaping():
        return _run(arguments)


def _run(arguments: argparse.Namespace) -> int:
    """Run the chosen command, and return its exit status."""
    try:
        # Check the prices first, since a stored call keeps the cost that it was given.
        Prices.in_environment()
        if "db" in arguments and stored.spools_beside(arguments.db):
            from cerb_otel.app.cli.run.collecting import store_abandoned

            store_abandoned(arguments.db)
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except (Failure, PriceSettingError, SwapError) as failure:
        print(terminal.printable_lines(f"cerb-otel: {failure}"), file=sys.stderr)
        return failure.status if isinstance(failure, Failure) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, `head` say, has gone. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status
