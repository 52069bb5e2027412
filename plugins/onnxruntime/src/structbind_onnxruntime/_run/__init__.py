"""What the runtime calls: inferring shapes, making a node's kernel, and computing it."""
