"""Random decision tables and models, and ways to read a result."""

import numpy as np
import polars as pl
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import distsim
from tests.jobs.comparing import assert_same_tables


def random_table(rows, kinds, classes, seed):
    random = np.random.default_rng(seed)
    makers = {
        "count": lambda: random.integers(0, 7, rows),
        "decimal": lambda: random.integers(-10, 11, rows) / 10,
        "real": lambda: random.normal(size=rows),
        "constant": lambda: np.full(rows, 2.5),
        "text": lambda: random.choice(["a", "a b", "b c", "c"], rows),
        "flag": lambda: random.random(rows) < 0.5,
    }
    columns = {f"{kind}{index}": makers[kind]() for index, kind in enumerate(kinds)}
    return pl.DataFrame(columns | {"d": random.integers(0, classes, rows)})


kinds = st.lists(
    st.sampled_from(["count", "decimal", "real", "constant", "text", "flag"]), min_size=1, max_size=4
)
tables = st.builds(random_table, st.integers(1, 40), kinds, st.integers(1, 4), st.integers(0, 10**6))

_BINS = {"levels": st.integers(1, 7), "binning": st.sampled_from(["width", "quantile"])}
_T_NORM = {"t_norm": st.sampled_from(["lukasiewicz", "min"])}
_OPTIONS = {
    "rs": _BINS,
    "prs": _BINS | {"alpha": st.sampled_from([0.5, 0.7, 1.0]), "beta": st.sampled_from([0.0, 0.3, 0.4])},
    "nrs": {"radius": st.sampled_from([0, 0.1, 0.3, 1, 2.5]), "scale": st.booleans()},
    "frs": _T_NORM,
    "fvprs": _T_NORM | {"alpha": st.sampled_from([0.0, 0.05, 0.6])},
}
models = st.one_of(st.fixed_dictionaries({"model": st.just(name), **more}) for name, more in _OPTIONS.items())


def approximated(table, decision="d", **options):
    """The result, and its lower and upper memberships by class and row."""
    result = distsim.approximate(table, decision=decision, memberships=True, **options)
    found = result.memberships.collect()
    return result, *(
        found[side].to_numpy().reshape(-1, len(result.complexity)).T for side in ("lower", "upper")
    )


def assert_close(found, expected):
    assert_frame_equal(found.select(expected.columns), expected, check_dtypes=False, abs_tol=1e-9, rel_tol=0)


def assert_identical(one, other):
    assert_same_tables(one, other)
    assert one.summary | {"reading": None} == other.summary | {"reading": None}
