"""The application's side: which processes exist, and who is using them."""
