"""The belief model: scenario, roles, signals, one shard's step and the tick loop."""
