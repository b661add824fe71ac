"""One module per file format, found by being here. `reading.Format` says what each provides.

Any may be imported to ask if it claims a file, so each imports its own library only when it reads.
"""
