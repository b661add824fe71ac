"""One module per file format, found by being here. `reading.Format` says what each provides.

All are imported for any file, so each imports its own library only when it reads.
"""
