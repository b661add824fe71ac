"""How well readings detect noxious events."""
