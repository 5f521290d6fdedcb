"""Between files, encoded bytes and pixels."""
