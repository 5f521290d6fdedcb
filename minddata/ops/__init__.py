"""What an op is, the kinds of op, and how a chain of them runs."""
