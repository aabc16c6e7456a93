"""The PEP 517 back end: setuptools, plus TensorFlow only if the target has none.

As a fixed build requirement, TensorFlow would be the newest release rather than
the one that the library is going to be loaded into.
"""

from typing import Any

import target_tensorflow
from setuptools.build_meta import *  # noqa: F403


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    return [] if target_tensorflow.find() else [target_tensorflow.ANY_SUPPORTED]


get_requires_for_build_editable = get_requires_for_build_wheel
