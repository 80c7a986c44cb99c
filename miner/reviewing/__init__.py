"""The review page of a run, and the decisions that are made on it."""
