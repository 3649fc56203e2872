#!/usr/bin/env bash
# Gives Debian 12 the GCC and the CMake that it lacks. They come from conda-forge, by micromamba, and go to /usr/local.
set -euo pipefail
command -v micromamba >/dev/null || { echo "This needs micromamba on the PATH: see mamba.readthedocs.io." >&2 && exit 1; }
home=/usr/local/bycatch-toolchain
machine=$(uname -m)

micromamba create --quiet --yes --channel conda-forge --prefix $home/cmake cmake=4.4
ln -sf $home/cmake/bin/{cmake,cpack,ctest} /usr/local/bin

micromamba create --quiet --yes --channel conda-forge --prefix $home/gcc "gxx_impl_linux-${machine/x86_/}=16"
# This compiler brings a system of its own. Programs are to use Debian's, with only the C++ runtime from here.
sed -i "s|-rpath $home/gcc/lib||" $home/gcc/lib/gcc/*/*/specs
ln -sf $home/gcc/lib/{libstdc++.so.6,libgcc_s.so.1} /usr/local/lib
ldconfig
cat >/usr/local/bin/c++ <<TEXT
#!/bin/sh
exec $home/gcc/bin/$machine-conda-linux-gnu-g++ --sysroot=/ -idirafter /usr/include/$machine-linux-gnu \\
  -B/usr/lib/$machine-linux-gnu "\$@"
TEXT
chmod +x /usr/local/bin/c++
ln -sf c++ /usr/local/bin/g++
