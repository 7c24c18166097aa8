"""Fitting a request to a model's context: counting tokens, summarising old entries and shortening long ones."""
