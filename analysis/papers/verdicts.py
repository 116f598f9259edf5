"""Each claim of the papers as a test on the studies' results. It returns a verdict and its evidence."""

import numpy as np
import polars as pl
from experiments import BOTS, CONSPIRATORS, DEBUNKERS, DEGREE, KIND, NETWORKS, REWIRING, where

HOLDS, IN_PART, FAILS = "holds", "holds in part", "does not hold"
CLEAR = 3  # a difference counts from this many standard errors
CLAIMS = {}


def claim(text):
    return lambda test: CLAIMS.setdefault(text, test)


def verdict(*parts):
    return HOLDS if all(parts) else IN_PART if any(parts) else FAILS


def change(table, key, first, second, measure="truthfulness"):
    """The measure at two values of a key, and the sign of their difference if it is clear."""
    a, b = (where(table, {key: value}).row(0, named=True) for value in (first, second))
    margin = max(CLEAR * np.hypot(a[f"{measure}_se"], b[f"{measure}_se"]), 1e-4)
    gap = b[measure] - a[measure]
    return a[measure], b[measure], int(np.sign(gap)) * bool(abs(gap) > margin)


def peak(table, key):
    """Where dissonance is highest, and whether it is clearly lower at both ends."""
    top = table[key][table["dissonance"].arg_max()]
    ends = table[key].min(), table[key].max()
    return top, all(change(table, key, end, top, "dissonance")[2] > 0 for end in ends)


def under(table, share):
    return where(table, {CONSPIRATORS: share})


@claim("Without conspirators everyone learns the truth")
def consensus(run):
    found = under(run["conspirators"].points, 0)["truthfulness"].item()
    return verdict(found > 0.999), f"truthfulness {found:.4f}"


@claim("Truthfulness falls to near 0 as conspirators grow")
def collapse(run):
    found = run["conspirators"].points["truthfulness"]
    return verdict(found.diff().max() < 1e-3, found[-1] < 0.05), f"{found[-1]:.3f} at 50%"


@claim("One conspirator in 100 prevents full consensus")
def one_conspirator(run):
    found = under(run["conspirators"].points, 0.01)["truthfulness"].item()
    return verdict(found < 0.999), f"truthfulness {found:.5f}"


@claim("Beliefs spread from 0.1 to almost 0.8 under 25% conspirators, and narrow under 50%")
def spread(run):
    ends = []
    for share in (0.25, 0.5):
        bins = under(run["conspirators-beliefs"].histograms, share)
        low, high = np.searchsorted(bins["share"].cum_sum(), [0.01, 0.99])
        ends.append((bins["low"][int(low)], bins["high"][int(high)]))
    (low, high), (later_low, later_high) = ends
    parts = abs(low - 0.1) <= 0.1 and abs(high - 0.8) <= 0.15, later_high - later_low < (high - low) / 2
    return verdict(*parts), "98% lie within {:.2f}–{:.2f}, then {:.2f}–{:.2f}".format(*ends[0], *ends[1])


@claim("Dissonance peaks at 10–15% conspirators, on both networks")
def dissonance_peak(run):
    tops, peaked = zip(
        *(peak(where(run["dissonance"].points, {KIND: kind}), CONSPIRATORS) for kind in NETWORKS), strict=True
    )
    parts = all(peaked), all(0.1 <= top <= 0.15 for top in tops)
    return verdict(*parts), "peaks at {:.0%} and {:.0%}".format(*tops)


@claim("Debunkers bring truthfulness back towards 1")
def debunkers_restore(run):
    found = [change(under(run["debunkers"].points, share), DEBUNKERS, 0, 0.56) for share in (0.1, 0.2, 0.4)]
    parts = all(sign > 0 for *_, sign in found), all(after > 0.9 for _, after, _ in found)
    ends = ", ".join(f"{before:.2f} → {after:.2f}" for before, after, _ in found)
    return verdict(*parts), f"with 56% debunkers: {ends} under 10%, 20% and 40% conspirators"


@claim("The two networks differ only when they are sparse")
def sparse_networks(run):
    points = run["debunkers-over-time"].points
    sparse, dense = (change(where(points, {DEGREE: degree}), KIND, *NETWORKS) for degree in (2, 40))
    evidence = "{:.3f} against {:.3f} at degree 2; {:.3f} against {:.3f} at 40".format(
        *sparse[:2], *dense[:2]
    )
    return verdict(sparse[2], not dense[2]), evidence


@claim("Debunkers first raise dissonance, then lower it")
def backfire(run):
    tables = [under(run["debunkers"].points, share) for share in (0.2, 0.4)]
    paths = [
        f"{t['dissonance'][0]:.3f} → {t['dissonance'].max():.3f} → {t['dissonance'][-1]:.3f}" for t in tables
    ]
    evidence = "{} under 20% conspirators, {} under 40%".format(*paths)
    return verdict(*(peak(table, DEBUNKERS)[1] for table in tables)), evidence


@claim("That peak lies where debunkers equal conspirators")
def backfire_peak(run):
    tops = {share: peak(under(run["debunkers"].points, share), DEBUNKERS)[0] for share in (0.2, 0.4)}
    evidence = ", ".join(f"at {top:.0%} under {share:.0%}" for share, top in tops.items())
    return verdict(*(abs(top - share) < 0.05 for share, top in tops.items())), evidence


@claim("Beliefs shift much only once debunkers outnumber conspirators")
def outnumbering(run):
    fewer, equal, more = run["debunkers-beliefs"].points["truthfulness"]
    evidence = f"mean {fewer:.2f}, {equal:.2f}, {more:.2f} with 10%, 20%, 30% against 20%"
    return verdict(more - equal > 2 * (equal - fewer)), evidence


def noise_effects(points, key):
    few, many = (change(under(points, share), key, 0, 0.42) for share in (0.06, 0.42))
    evidence = "{:.3f} → {:.3f} under 6%; {:.3f} → {:.3f} under 42%".format(*few[:2], *many[:2])
    return few[2] < 0, many[2] > 0, evidence


@claim("Bots lower truthfulness under few conspirators, and raise it under many")
def bots_cut_both_ways(run):
    *parts, evidence = noise_effects(run["bots"].points, BOTS)
    return verdict(*parts), evidence


@claim("Rewiring raises truthfulness under many conspirators, as bots do")
def rewiring_helps(run):
    _, helps, evidence = noise_effects(run["rewiring"].points, REWIRING)
    return verdict(helps), evidence


@claim("Dissonance keeps its peak under rewiring, while many bots raise it under few conspirators")
def peak_under_noise(run):
    top, peaked = peak(where(run["rewiring"].points, {REWIRING: 0.42}), CONSPIRATORS)
    before, after, sign = change(under(run["bots"].points, 0.03), BOTS, 0, 0.42, "dissonance")
    return verdict(peaked, sign > 0), f"peak at {top:.0%}; bots: {before:.3f} → {after:.3f} under 3%"


def network_gaps(run, measure):
    """For each share of conspirators and of bots: Erdős–Rényi's value, Barabási–Albert's, and the sign."""
    pairs = run["bots-networks"].points.partition_by(CONSPIRATORS, BOTS, as_dict=True)
    return {shares: change(pair, KIND, *NETWORKS, measure) for shares, pair in pairs.items()}


@claim("With few bots Erdős–Rényi is the more truthful network; with many they are alike")
def networks_under_bots(run):
    few, many = (network_gaps(run, "truthfulness")[0.05, share] for share in (0.04, 0.56))
    evidence = "{:.3f} against {:.3f} with 4% bots; {:.3f} against {:.3f} with 56%".format(
        *few[:2], *many[:2]
    )
    return verdict(few[2] < 0, not many[2]), evidence


@claim("Dissonance under bots is alike on both networks")
def networks_dissonance(run):
    gaps = network_gaps(run, "dissonance").values()
    differing, widest = sum(sign != 0 for *_, sign in gaps), max(abs(a - b) for a, b, _ in gaps)
    evidence = f"they differ at {differing} of {len(gaps)} points, by at most {widest:.3f}"
    return verdict(not differing, widest < 0.02), evidence


@claim("Under many conspirators, bots do as well as debunkers")
def bots_match_debunkers(run):
    points = under(run["bots-or-debunkers"].points, 0.7).filter(pl.col(BOTS) != pl.col(DEBUNKERS))
    truth, strain = (change(points, BOTS, 0.2, 0, measure) for measure in ("truthfulness", "dissonance"))
    evidence = "under 70%, truthfulness {:.3f} against {:.3f}; dissonance {:.3f} against {:.3f}"
    return verdict(truth[2] <= 0, strain[2] >= 0), evidence.format(*truth[:2], *strain[:2])
