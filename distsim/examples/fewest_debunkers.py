"""Search with Ray Tune for the fewest debunkers that restore a given truthfulness."""

from pathlib import Path

from ray import tune

import distsim

AGENTS = 100
GOAL = 0.5
SCENARIO = {"graph": {"nodes": AGENTS}, "conspirators": {"fraction": 0.2}}

with distsim.connect("local"):  # or a cluster's address
    trials = tune.Tuner(
        distsim.trainable(SCENARIO, replicates=100),
        param_space={"debunkers.fraction": tune.grid_search([count / AGENTS for count in range(8, 21)])},
        tune_config=tune.TuneConfig(reuse_actors=True),
        run_config=tune.RunConfig(storage_path=str(Path("tune-results").absolute()), verbose=0),
    ).fit()

enough = trials.get_dataframe().query("truthfulness >= @GOAL")
best = enough.sort_values("config/debunkers.fraction").iloc[0]
print(
    f"{round(best['config/debunkers.fraction'] * AGENTS)} debunkers bring truthfulness to "
    f"{best['truthfulness']:.3f} ± {best['truthfulness_se']:.3f}"
)
