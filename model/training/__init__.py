"""Training the grounded model on mined samples."""
