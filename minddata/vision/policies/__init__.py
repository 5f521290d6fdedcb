"""Ops that choose other ops for each row."""
