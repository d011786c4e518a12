"""Finding inputs, the layouts of data sets, converted folders, and the cache of walks."""
