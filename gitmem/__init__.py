"""Git-native project memory.

The command line is the public interface. Every module of this package is private.
"""

__version__ = "0.1.0"
