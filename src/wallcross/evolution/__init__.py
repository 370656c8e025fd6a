"""The generation loop, its interfaces, and the built-in samplers, selectors and variation operators."""
