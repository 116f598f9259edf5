"""Time every command and API call beside its peer or baseline, on a small, a usual and a tenfold input.

python scripts/bench.py [TOPIC...] [SIZE...]

Run it on a quiet machine. The tenfold inputs need 16 GB of memory and 10 GB of disk.
"""

import compileall
import subprocess
import sys
from pathlib import Path

import distsim

SIZES = ("small", "usual", "tenfold")
SCRIPTS = {
    path.stem.removeprefix("bench_"): path for path in sorted(Path(__file__).parent.glob("bench_*.py"))
}


def main(words: list[str]) -> None:
    if unknown := set(words) - {*SIZES, *SCRIPTS}:
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from: {', '.join([*SCRIPTS, *SIZES])}.")
    compileall.compile_dir(Path(distsim.__file__).parent, quiet=1)  # as an installation does
    for topic in [word for word in words if word in SCRIPTS] or SCRIPTS:
        print(
            f"\n## {topic}\n\n| Case | distsim | Peer or baseline | Ratio | Target |\n|---|---|---|---|---|",
            flush=True,
        )
        for size in [word for word in words if word in SIZES] or SIZES:
            subprocess.run([sys.executable, SCRIPTS[topic], size], check=True)  # a fresh heap for each


if __name__ == "__main__":
    main(sys.argv[1:])
