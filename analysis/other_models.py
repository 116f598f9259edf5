"""Judge the papers' claims under each of the other models, and at other values of their parameters."""

import sys
from dataclasses import dataclass
from pathlib import Path

import polars as pl

sys.path.insert(0, str(Path(__file__).parent / "papers"))

import verdicts
from claims import MARKS
from experiments import BOTS, CONSPIRATORS, DEBUNKERS, DEGREE, REWIRING, Experiments, arguments, where

MODELS = {
    "Social learning": {},
    "Linear pooling": {"pooling.rule": "linear"},
    "Friedkin–Johnsen": {"model.name": "friedkin-johnsen"},
    "Bounded confidence": {"model.name": "bounded-confidence"},
    "Voter": {"model.name": "voter"},
    "Cascade": {"model.name": "cascade"},
    "Threshold": {"model.name": "threshold"},
}
OTHER_VALUES = {
    "Friedkin–Johnsen": ("model.stubbornness", (0.02, 0.3)),
    "Bounded confidence": ("model.radius", (0.1, 0.4)),
    "Cascade": ("model.transmission", (0.05, 0.3)),
    "Threshold": ("model.threshold", (0.25, 0.5)),
}
ABOUT_DISSONANCE = (5, 8, 9, 13, 15)
# Verdicts that follow, wholly or in part, from how the model is built.
BY_CONSTRUCTION = {
    "friedkin-johnsen": (1, 3),
    "bounded-confidence": (1, 3),
    "voter": (1, 3, 4),
    "cascade": (1, 4, 11, 16),
    "threshold": (1, 4, 11, 16),
}

# Only the points that the claims read. Those about dissonance need whole curves.
_ENDS = [0, 0.42]
_POINTS = {
    "conspirators-beliefs": {CONSPIRATORS: [0.25, 0.5]},
    "debunkers-over-time": {DEGREE: [2, 40]},
    "bots": {CONSPIRATORS: [0.03, 0.06, 0.42], BOTS: _ENDS},
    "rewiring": {REWIRING: _ENDS},
    "bots-or-debunkers": {CONSPIRATORS: [0.7]},
}
_POINTS_WITHOUT_DISSONANCE = _POINTS | {
    "debunkers": {DEBUNKERS: [0, 0.56]},
    "bots": {CONSPIRATORS: [0.06, 0.42], BOTS: _ENDS},
    "rewiring": {CONSPIRATORS: [0.06, 0.42], REWIRING: _ENDS},
    "bots-networks": {CONSPIRATORS: [0.05], BOTS: [0.04, 0.56]},
}
_SHOWN = {
    "No conspirators": ("conspirators", {CONSPIRATORS: 0}),
    "50% conspirators": ("conspirators", {CONSPIRATORS: 0.5}),
    "20% conspirators": ("debunkers", {CONSPIRATORS: 0.2, DEBUNKERS: 0}),
    "20%, and 56% debunkers": ("debunkers", {CONSPIRATORS: 0.2, DEBUNKERS: 0.56}),
    "6% conspirators": ("bots", {CONSPIRATORS: 0.06, BOTS: 0}),
    "6%, and 42% bots": ("bots", {CONSPIRATORS: 0.06, BOTS: 0.42}),
    "42% conspirators": ("bots", {CONSPIRATORS: 0.42, BOTS: 0}),
    "42%, and 42% bots": ("bots", {CONSPIRATORS: 0.42, BOTS: 0.42}),
    "42%, and 42% rewiring": ("rewiring", {CONSPIRATORS: 0.42, REWIRING: 0.42}),
}


@dataclass
class Watched:
    """Experiments that note whether any of those asked for has a point that is still moving."""

    experiments: Experiments
    is_moving: bool = False

    def __getitem__(self, name):
        result = self.experiments[name]
        self.is_moving |= bool(result.summary["moving"])
        return result


def outnumbering_helps(run):
    """Claim 10. Its own test takes a rise for granted, and would pass a curve that is flat or falls."""
    verdict, evidence = verdicts.outnumbering(run)
    *_, sign = verdicts.change(run["debunkers-beliefs"].points, DEBUNKERS, 0.2, 0.3)
    return verdict if sign > 0 else verdicts.FAILS, evidence


def bots_match_debunkers_in_truthfulness(run):
    """Claim 16 without its half about dissonance."""
    points = run["bots-or-debunkers"].points.filter(pl.col(BOTS) != pl.col(DEBUNKERS))
    bots, debunkers, sign = verdicts.change(points, BOTS, 0.2, 0)
    return verdicts.verdict(sign <= 0), f"under 70%, truthfulness {bots:.3f} against {debunkers:.3f}"


def experiments_under(settings, out, replicates, address=None):
    points = _POINTS_WITHOUT_DISSONANCE if "model.name" in settings else _POINTS
    by_study = {
        study: {f"sweep.vary.{key}": values for key, values in axes.items()} for study, axes in points.items()
    }
    folder = out / "-".join(["model", *map(str, settings.values())])
    return Experiments(folder, address, settings | {"sweep.replicates": replicates}, by_study)


def judge(experiments):
    """For each claim that has a meaning in the model, by its number: the mark and the evidence."""
    name, found = experiments.overrides.get("model.name"), {}
    tests = dict(enumerate(verdicts.CLAIMS.values(), 1))
    tests |= {10: outnumbering_helps, 16: bots_match_debunkers_in_truthfulness}
    for number, test in tests.items():
        if name and number in ABOUT_DISSONANCE:
            continue
        verdict, evidence = test(watched := Watched(experiments))
        flags = "†" * (number in BY_CONSTRUCTION.get(name, ())) + "~" * watched.is_moving
        found[number] = MARKS[verdict] + flags, evidence
    return found


def table(header, rows):
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def truthfulness(experiments, study, point):
    row = where(experiments[study].points, point).row(0, named=True)
    return f"{row['truthfulness']:.3f} ± {row['truthfulness_se']:.3f}"


def tables(out, replicates, address=None):
    """Markdown tables: the verdicts, some means, what other settings change, and all the evidence."""
    runs = {model: experiments_under(keys, out, replicates, address) for model, keys in MODELS.items()}
    found = {model: judge(run) for model, run in runs.items()}
    marks = [
        [number, text, *(found[model].get(number, ("–",))[0] for model in MODELS)]
        for number, text in enumerate(verdicts.CLAIMS, 1)
    ]
    yield table(["", "Claim", *MODELS], marks)
    means = [[text, *(truthfulness(run, *point) for run in runs.values())] for text, point in _SHOWN.items()]
    yield table(["Truthfulness", *MODELS], means)

    others = [(model, key, value) for model, (key, values) in OTHER_VALUES.items() for value in values]
    changes = []
    for model, key, value in others:
        again = judge(experiments_under(MODELS[model] | {key: value}, out, replicates, address))
        changed = [
            f"{number} {mark[0]} ({evidence})"
            for number, (mark, evidence) in again.items()
            if mark[0] != found[model][number][0][0]
        ]
        changes.append([model, f"`{key}` = {value}", "; ".join(changed) or "none"])
    yield table(["Model", "Setting", "Verdicts that change"], changes)
    evidence = [[number, model, *cells] for model in MODELS for number, cells in found[model].items()]
    yield table(["Claim", "Model", "Verdict", "Measured"], sorted(evidence, key=lambda row: row[0]))


if __name__ == "__main__":
    for text in tables(**vars(arguments(__doc__, replicates=200))):
        print(text, end="\n\n", flush=True)
