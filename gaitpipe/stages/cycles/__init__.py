"""A track's period and phase, and whether it is walking."""
