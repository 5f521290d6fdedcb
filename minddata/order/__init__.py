"""Which rows come when: integer work, done before any byte is read."""
