"""A stored case or recording: rescoring, replay, report and export."""
