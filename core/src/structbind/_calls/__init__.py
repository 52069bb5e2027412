"""Libraries, signatures, calls and callbacks."""
