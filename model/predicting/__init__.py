"""`predict` and `segment`: photos in, described regions and their pictures out."""
