"""Chunks and controls in, readings and pain alerts out. No thread, wall clock or Qt."""
