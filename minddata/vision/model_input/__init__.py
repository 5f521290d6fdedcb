"""Operators that models take their input through."""
