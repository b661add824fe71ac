"""What the window and the terminal say of the kind of data. It imports nothing, so is quick."""

RESEARCH_ONLY = "RESEARCH USE ONLY"
SIMULATION, REPLAY, BLINDED = "SIMULATION", "REPLAY", "BLINDED"
