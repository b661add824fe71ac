"""Thin commands, one a file. Each imports what it needs when called, to keep --help quick."""
