"""Plans for a cascade, from samples of the links that would pass it on."""
