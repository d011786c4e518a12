"""The stages of the chain: generator functions from frames to frames."""
