"""The enrolled people: their file, its migrations and its export."""
