"""Small studies that the sweep tests share."""

SHARE = "conspirators.fraction"
SCENARIO = {"ticks": 20, "graph": {"nodes": 40, "mean_degree": 6}}


def study(vary=None, scenario=None, **table):
    sweep = {"replicates": 6, "vary": {SHARE: [0.1, 0.2]} if vary is None else vary, **table}
    return {**SCENARIO, **(scenario or {}), "sweep": sweep}


def assert_same(result, expected):
    for name in ("runs", "points", "trajectories", "histograms"):
        table, wanted = getattr(result, name), getattr(expected, name)
        assert table is None if wanted is None else table.equals(wanted), name
