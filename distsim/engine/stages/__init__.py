"""The small compiled stages that a tick is composed of. Each works on one block of agents at a time."""
