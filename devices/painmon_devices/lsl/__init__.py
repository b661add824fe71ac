"""Lab Streaming Layer, in and out. `description`, `layout` and `items` need no liblsl."""
