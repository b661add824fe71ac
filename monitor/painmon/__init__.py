"""A real-time fNIRS bedside pain monitor. Research use only."""
