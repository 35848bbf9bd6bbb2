"""Loads of input that must not be able to exhaust the machine."""
import os

from support.programs import CGANALYZE, run

# AddressSanitizer reserves terabytes, so `make test-sanitize` limits each allocation instead.
WITHIN_1_GIB = [] if "ASAN_OPTIONS" in os.environ else [f"--as={2**30}"]


def frugal_load(*words, cpu_seconds=60, status=None):
    """Loads or refuses within 1 GiB. The limit on time is there to end hangs, not to measure."""
    result = run("prlimit", f"--cpu={cpu_seconds}", *WITHIN_1_GIB, CGANALYZE, "load", *words,
                 status=status)
    assert result.returncode in (0, 1), result
    assert "memory" not in result.stderr.lower()
    return result
