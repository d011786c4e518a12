"""Finding the people in each picture."""
