"""Where light comes from: probes, recordings, LSL streams, files and the simulator."""
