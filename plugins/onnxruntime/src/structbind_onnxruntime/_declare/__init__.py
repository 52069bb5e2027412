"""What the user declares: an operator, its signature, and its forms."""
