"""Runs a plan. It knows op kinds and source protocols, never a concrete op or source."""
