"""The methods that users name, each with its settings."""
