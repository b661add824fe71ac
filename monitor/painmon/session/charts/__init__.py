"""Reading an anaesthesia record from its file, and attaching it to a case."""
