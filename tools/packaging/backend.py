"""The PEP 517 back end: setuptools, plus whatever this build needs and lacks.

As a fixed build requirement, TensorFlow would be the newest release rather than
the one that the library is going to be loaded into.
"""

from typing import Any

import cuda_build
import target_tensorflow
from setuptools.build_meta import *  # noqa: F403

# Only its FFI headers are used, and the wheel does not depend on it.
JAXLIB = "jaxlib>=0.6.2"


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    if target_tensorflow.is_wanted():
        headers = [] if target_tensorflow.find() else [target_tensorflow.ANY_SUPPORTED]
    else:
        headers = [JAXLIB]
    return headers + cuda_build.build_requirements()


get_requires_for_build_editable = get_requires_for_build_wheel
