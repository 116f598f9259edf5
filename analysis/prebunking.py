"""What a weak falsehood before a strong one does to truthfulness, with and without confirmation bias."""

import argparse

import distsim

START, TICKS = 31, 60
STUDY = {
    "ticks": TICKS,
    "graph": {"nodes": 200},
    "campaigns": {
        "weak": {"fraction": 0.1, "belief": 0.4},
        "strong": {"fraction": 0.15, "start": START},
    },
}


def effect(scale: float | None, replicates: int) -> str:
    """The same accounts are left out of the measures whether or not they speak."""
    study = STUDY | {"pooling": {"confirmation_scale": scale}, "sweep": {"replicates": replicates}}
    without, prebunked = (
        distsim.sweep(study, overrides={"campaigns.weak.stop": stop}).runs["truthfulness"]
        for stop in (0, START - 1)
    )
    gap = prebunked - without
    error = gap.std() / replicates**0.5
    means = f"{without.mean():.3f} | {prebunked.mean():.3f}"
    return f"| {scale or 'No bias'} | {means} | {gap.mean():+.4f} ± {error:.4f} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=1000)
    count = parser.parse_args().replicates
    print("| Confirmation scale | Truthfulness | With prebunking | Difference |\n|---|---|---|---|")
    for scale in None, 2, 1.5, 1, 0.5, 0.25:
        print(effect(scale, count), flush=True)
