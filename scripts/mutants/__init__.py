"""Mutants of existing programs, as tests of the passes."""
