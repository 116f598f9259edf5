"""The command line: arguments in, one API call, summary out."""

import gc
import signal
import sys

import typer

from distsim.cli.approximate import approximate
from distsim.cli.coordination import coordination
from distsim.cli.disorder import disorder
from distsim.cli.example import example
from distsim.cli.plan import plan
from distsim.cli.report import report
from distsim.cli.simulate import simulate
from distsim.cli.sweep import sweep
from distsim.cli.tipping import tipping
from distsim.errors import InputError, RunError
from distsim.progress import printable

app = typer.Typer(
    help="Simulate and measure disinformation at the scale of a real platform.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(simulate)
app.command()(sweep)
app.command()(tipping)
app.command()(approximate)
app.command()(disorder)
app.command()(coordination)
app.command()(report)
app.command()(example)
app.command()(plan)


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that locks are released
    gc.set_threshold(50_000)  # imports make many objects and hardly any garbage
    try:
        app(prog_name="distsim")
    except (InputError, RunError) as error:
        print(printable(f"error: {error}"), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError:
        sys.exit("error: The job ran out of memory. Make it smaller, or use a larger machine.")
    finally:
        gc.freeze()  # spares the interpreter a last walk through them all
