"""From embeddings to answers: scores, calibration, the decision, one name per person, and grouping."""
