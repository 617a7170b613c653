"""A handler: the types it uses, its signature, and how it travels to a worker."""
