"""The session file, its exports and reports."""
