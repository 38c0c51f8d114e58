"""Build, train and export the network. Needs the `train` extra."""
