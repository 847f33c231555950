"""The kernels of the searches for schedules."""
