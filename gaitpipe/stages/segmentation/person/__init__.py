"""A pose network that outlines each person, whether or not the camera stands still."""
