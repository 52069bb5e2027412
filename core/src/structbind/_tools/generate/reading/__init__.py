"""From C to the model: everything that asks libclang, the compiler or a library's file."""
