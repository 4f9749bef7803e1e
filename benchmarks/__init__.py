"""Time this package and its peers in turn: `make benchmark`."""
