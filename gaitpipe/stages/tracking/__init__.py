"""Following each body from frame to frame, and repairing a track's masks."""
