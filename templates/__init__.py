"""Jinja2 templates: the layout of generated code and LaTeX."""
