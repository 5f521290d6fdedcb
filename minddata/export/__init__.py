"""Runs a plan into Arrow record batches, and those into files."""
