"""One module for each suite of `benches/compare`, which measures and prints its tables."""
