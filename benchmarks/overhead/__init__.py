"""What mixdice and its tools cost in time and memory. Each module is a command.

They do not use the tracks' runner, whose imports would count towards their peak memory.
"""

import sys
import time


def cpu_seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def asked_for(*parts):
    """The parts that the command line names, or else all."""
    parts = {part.__name__: part for part in parts}
    return [parts[name] for name in sys.argv[1:] or parts]
