"""Find the textures that a user names or describes, with no training."""
