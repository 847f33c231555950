"""The one loop, and what it needs: clock, threads, clamping, trace and progress."""
