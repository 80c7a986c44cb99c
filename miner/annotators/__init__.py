"""Stage 4: the annotators, which describe given regions and never propose one."""
