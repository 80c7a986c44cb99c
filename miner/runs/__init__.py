"""Writing a run shard by shard, and asking things of a finished one."""
