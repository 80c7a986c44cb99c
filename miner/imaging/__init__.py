"""Photos and masks as files and as arrays, and regions drawn on them."""
