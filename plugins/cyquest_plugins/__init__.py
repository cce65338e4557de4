"""The built-in plugins. Each subpackage registers itself through its `plugin` module."""

import cyquest  # noqa: F401  (it finds numba a cache folder, before any kernel is defined)
