"""Read, coerce and validate what a model sent, and tell it how to put that right."""
