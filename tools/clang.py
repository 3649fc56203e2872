"""What clang's tools need to read code that GCC builds."""

import subprocess
from pathlib import Path


def library_of(gcc: str) -> list[str]:
    """The flags that give clang this compiler's standard library, in place of the system's older one."""
    startup_file = subprocess.check_output([gcc, "-print-file-name=crtbegin.o"], text=True).strip()
    return [f"--gcc-install-dir={Path(startup_file).resolve().parent}"]
