"""The sections of the comparison. Each is a function from the bench to its tables."""
