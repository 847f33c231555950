"""The engine for NVIDIA cards. It needs the extra `cuda`, so it is imported only when asked for."""
