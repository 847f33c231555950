"""Search of bits under linear rows."""
