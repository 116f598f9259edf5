"""Judge each claim of the papers at the defaults, and across the two settings that the papers leave open."""

from itertools import product

from experiments import BOTS, REWIRING, Experiments, arguments
from verdicts import CLAIMS, FAILS, HOLDS, IN_PART

STRENGTHS = (0.2, 0.65, 2.0)
BELIEFS = (0.9, 0.97, 0.9999)
MARKS = {HOLDS: "●", IN_PART: "◐", FAILS: "○"}
# The claims use only two columns of each heat map.
_THINNER = {key.split(".")[0]: {f"sweep.vary.{key}": [0, 0.42]} for key in (BOTS, REWIRING)}


def tables(out, replicates, address=None):
    """Two Markdown tables: the evidence at the defaults, and the verdicts at every setting."""
    found = {}
    for strength, belief in product(STRENGTHS, BELIEFS):
        overrides = {"signals.strength": strength, "conspirators.belief": belief, "debunkers.belief": belief}
        folder = out / f"strength-{strength}-belief-{belief}"
        run = Experiments(folder, address, overrides | {"sweep.replicates": replicates}, _THINNER)
        found[strength, belief] = [test(run) for test in CLAIMS.values()]

    lines = ["| | Claim | Verdict | Measured |", "|---|---|---|---|"]
    for number, (text, (verdict, evidence)) in enumerate(zip(CLAIMS, found[0.65, 0.97], strict=True), 1):
        lines.append(f"| {number} | {text} | {verdict} | {evidence} |")
    lines += ["", "| | Claim | " + " | ".join(f"Strength {s:g}" for s in STRENGTHS) + " |", "|---" * 5 + "|"]
    for index, text in enumerate(CLAIMS):
        marks = (" ".join(MARKS[found[s, belief][index][0]] for belief in BELIEFS) for s in STRENGTHS)
        lines.append(f"| {index + 1} | {text} | {' | '.join(marks)} |")
    lines += ["", "| Dissonance, by belief | " + " | ".join(f"Strength {s:g}" for s in STRENGTHS) + " |"]
    lines.append("|---" * 4 + "|")
    peak = next(index for index, text in enumerate(CLAIMS) if text.startswith("Dissonance peaks"))
    for belief in BELIEFS:
        lines.append(f"| {belief} | " + " | ".join(found[s, belief][peak][1] for s in STRENGTHS) + " |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(tables(**vars(arguments(__doc__, replicates=200))))
