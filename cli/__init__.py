"""Commands that parse, wire and print. They import the library only when they run, so that `--help` is instant."""
