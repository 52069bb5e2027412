"""Pure arithmetic: sizes, alignment, offsets and bits for a target. Touches no memory."""
