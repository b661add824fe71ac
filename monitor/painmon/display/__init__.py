"""All Qt. It draws snapshots and decides nothing."""
