"""The `benchproof` command is a program of its own. This package holds its plugin for Harbor."""
