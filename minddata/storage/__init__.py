"""The stored form of rows, shared by sources and export. See `docs/storage.md`."""
