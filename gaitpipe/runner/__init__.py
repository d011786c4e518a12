"""The one way from inputs to walks: in this process, in watched workers, or on Dask."""
