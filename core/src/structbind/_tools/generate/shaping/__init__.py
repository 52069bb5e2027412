"""The passes that choose, annotate, name and try out the declarations of the model."""
