"""The command line, the compiler check and the generator."""
