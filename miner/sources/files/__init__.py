"""Finding a corpus's files: its folders, its splits, its photos and its download."""
