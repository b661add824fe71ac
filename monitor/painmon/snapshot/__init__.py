"""What is shown of one moment, in a live case and a replay alike."""
