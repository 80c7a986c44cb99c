"""Training a model on mined samples."""
