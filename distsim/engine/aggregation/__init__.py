"""How the voices that agents hear are fetched and combined."""
