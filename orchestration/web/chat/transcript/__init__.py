"""Events as HTML, by the same code for a page load and for a push."""
