"""People's own accounts, and what admins do with them."""
