"""What every feature needs: argument checks, the op library, padded rows and files."""
