"""Measuring recognition on a labelled data set: layouts, protocols, methods, metrics and the report."""
