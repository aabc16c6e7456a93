"""The oldest releases of other libraries that work. pyproject.toml declares the same ones."""

import importlib
import re

# By module, these are the library's name and its oldest release.
OLDEST = {
    "numpy": ("NumPy", "1.26"),
    "jax": ("JAX", "0.7"),
    "torch": ("PyTorch", "2.5"),
    "transformers": ("transformers", "4.56"),
}


def major_and_minor(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def require(module: str) -> None:
    """Imports a library, and refuses a release that would fail later in some obscure way."""
    (name, oldest), installed = OLDEST[module], importlib.import_module(module).__version__
    if major_and_minor(installed) < major_and_minor(oldest):
        raise ImportError(
            f"tf_ctc_ops needs {name} {oldest} or newer, but {installed} is installed. "
            f"Run: pip install --upgrade '{module}>={oldest}'"
        )
