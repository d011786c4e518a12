"""Converting many inputs to a folder of GEIs."""
