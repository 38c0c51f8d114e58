"""Score trackers against labelled clips."""
