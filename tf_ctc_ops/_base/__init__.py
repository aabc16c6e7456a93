"""What needs no framework and serves every feature: the native library, checks and files."""
