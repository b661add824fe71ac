"""What the whole window shows: the start page, a case, or a wait or a result between them."""
