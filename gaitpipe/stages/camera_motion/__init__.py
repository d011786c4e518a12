"""How the camera moves: the registration of a frame against a reference, and the path that follows from it."""
