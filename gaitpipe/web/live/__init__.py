"""The page that enrols and names walkers as they pass a camera."""
