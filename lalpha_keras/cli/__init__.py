"""The commands. Only this package knows of flags."""
