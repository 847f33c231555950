"""Linear programs, and HiGHS as a subsolver."""
