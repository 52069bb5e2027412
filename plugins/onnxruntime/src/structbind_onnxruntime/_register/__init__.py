"""Giving operators to a SessionOptions, and to the sessions that are made from it."""
