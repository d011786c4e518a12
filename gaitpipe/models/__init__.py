"""From a walk to an embedding: features, DirectLDA, the model file, training, and the quality of a walk."""
