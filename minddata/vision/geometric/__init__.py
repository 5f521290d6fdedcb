"""Ops that move pixels."""
