"""Structure that a problem has but does not state."""
