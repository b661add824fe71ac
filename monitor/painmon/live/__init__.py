"""A live case or a replay: threads, the watchdog and technical alerts."""
