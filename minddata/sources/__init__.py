"""One file per format: its reader and its public Dataset class."""
