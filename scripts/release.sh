#!/bin/sh
# Builds a tarball and a wheel for glibc 2.17 in dist/, and starts the binary under a real glibc 2.17.
# It needs Rust, Python and micromamba, and installs its other tools under target/.
set -eu
cd "$(dirname "$0")/.."

machine=$(uname -m)
triple=$machine-unknown-linux-gnu
tools=$PWD/target/release-tools
python3 -m venv "$tools"
"$tools/bin/pip" install -q cargo-zigbuild maturin ziglang
PATH=$tools/bin:$PATH

# maturin builds through cargo-zigbuild, and checks the result against manylinux2014, which is glibc 2.17.
rm -rf dist
maturin build --release --locked --zig --compatibility manylinux2014 --target "$triple" --out dist
python3 -m zipfile --extract dist/gpuenv-*.whl dist/wheel
name=$(basename dist/wheel/*.data .data)-$triple
mkdir "dist/$name"
install dist/wheel/*.data/scripts/gpuenv "dist/$name/"
cp README.md CHANGELOG.md LICENSE-APACHE LICENSE-MIT "dist/$name/"
tar -C dist -czf "dist/$name.tar.gz" "$name"

if [ "$machine" = x86_64 ]; then
    [ -d target/sysroot ] || micromamba create -q -y -p "$PWD/target/sysroot" -c conda-forge sysroot_linux-64=2.17
    old=$PWD/target/sysroot/x86_64-conda-linux-gnu/sysroot/lib64
    "$old/ld-linux-x86-64.so.2" --library-path "$old" "dist/$name/gpuenv" detect | grep 'glibc 2\.17'
fi
rm -r dist/wheel "dist/$name"
(cd dist && sha256sum gpuenv-* >SHA256SUMS && cat SHA256SUMS)
