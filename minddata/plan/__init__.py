"""Lazy, immutable descriptions of pipelines, and the rewrites that make them fast."""
