"""Progress, threads, text and the cache folder, which every part uses."""
