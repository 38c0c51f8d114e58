"""The ``thicksiam`` command: one module for each sub-command."""
