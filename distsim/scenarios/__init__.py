"""What a run is asked to do: its settings, its agents and their groups."""
