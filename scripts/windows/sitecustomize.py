"""Python runs this at each start in the portable folder."""

import ctypes
import os
import sys

PF_AVX2_INSTRUCTIONS_AVAILABLE = 40

# Numba keeps its code by processor. What the folder brings is for any with AVX2, as most have had
# since 2013. Another compiles its own.
if ctypes.windll.kernel32.IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE):
    os.environ.update(NUMBA_CPU_NAME="x86-64-v3", NUMBA_CPU_FEATURES="+avx2")

if sys.stderr is None:  # a double-click gives no console
    from monitor.folders import user_folder

    user_folder("cache").mkdir(parents=True, exist_ok=True)
    log = user_folder("cache") / "messages.log"
    sys.stdout = sys.stderr = log.open("a", buffering=1, encoding="utf-8", errors="replace")
