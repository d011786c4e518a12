"""Print the table of speed and memory figures: `python -m benchmarks [TOPIC ...]`."""

import argparse
import importlib

TOPICS = ("video", "network", "commands", "gallery", "model", "grouping", "batch", "live", "review", "evaluation")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(TOPICS)}; all by default")
    topics = parser.parse_args().topics or TOPICS
    if unknown := set(topics) - set(TOPICS):
        parser.error(f"no such topic: {', '.join(sorted(unknown))}")
    print("| Figure | Measured | Goal |\n|---|---|---|")
    for topic in topics:
        for row in importlib.import_module(f"benchmarks.{topic}").measure():
            print(row.markdown(), flush=True)
