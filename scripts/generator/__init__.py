"""Random race-free OpenMP programs, compared with their sequential builds."""
