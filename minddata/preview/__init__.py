"""A contact sheet of a plan's rows."""
