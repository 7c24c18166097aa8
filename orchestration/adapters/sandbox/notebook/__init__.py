"""What the code finds inside the sandbox: loaded libraries, and the manners of a notebook."""
