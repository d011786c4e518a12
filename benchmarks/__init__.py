"""Speed and memory, measured on simulated data. Run `python -m benchmarks`."""
