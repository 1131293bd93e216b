"""From a table of patients to a validated clinical prediction model."""

import lazy_loader

# The public names are listed in __init__.pyi, and load on first use so that the command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.5.0"
