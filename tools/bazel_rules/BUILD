# Starlark for the build; no targets.
