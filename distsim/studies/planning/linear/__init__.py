"""Plans for a model that is linear in log-odds, from sparse passes over the graph and their adjoint."""
