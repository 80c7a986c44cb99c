"""The paper's model: a vision-language model describes textures, and SAM finds each one."""
