"""A user's own classes, learnt from a few labelled pictures."""
