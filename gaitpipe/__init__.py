"""Gait recognition from raw video: silhouettes, gait energy images, joint DLDA and KNN."""
