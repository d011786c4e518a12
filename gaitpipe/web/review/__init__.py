"""The page that names, merges and corrects groups of recorded walks."""
