"""The pages of a case, one a file. Each draws a snapshot with `present`."""
