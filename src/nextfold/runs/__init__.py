"""The run folder: publishing it, loading it, predicting with it, and checking it."""
