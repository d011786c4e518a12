"""What the pipeline saw, for people to look at: the inspection page and annotated video."""
