#!/usr/bin/env bash
# The .deb names the packages that its files link to, and its program runs once unpacked.
set -euo pipefail
if ! command -v dpkg-shlibdeps >/dev/null || ! command -v file >/dev/null ||
    grep -q '^CTPIPE_SANITIZE:STRING=.' "$CTPIPE_BUILD_DIR/CMakeCache.txt"; then
    echo "skipped: needs dpkg-dev, file, and a build without sanitizers"
    exit 77
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# A library that is found only through LD_LIBRARY_PATH is in no package to depend on.
if grep -q 'not found' <<<"$(env -u LD_LIBRARY_PATH ldd "$CTPIPE_BUILD_DIR/libctpipe.so")"; then
    echo "skipped: the libraries here do not come from packages"
    exit 77
fi

cpack --config "$CTPIPE_BUILD_DIR/CPackConfig.cmake" -B "$work" >/dev/null
depends=$(dpkg-deb --field ctpipe_*.deb Depends)
for package in libc6 libyaml libjansson libcsv libnifti2 libxxhash zlib1g; do
    [[ $depends == *$package* ]] || {
        echo "$package is not among: $depends"
        exit 1
    }
done
[[ $depends != *cuda* && $depends != *nvidia* ]]
dpkg-deb --extract ctpipe_*.deb root
root/usr/bin/ctpipe phantom scan.nii.gz --size 16,16,8
root/usr/bin/ctpipe run root/usr/share/ctpipe/configs/normalize.yaml scan.nii.gz -o out
[[ -s out/scan/axial_0007.png ]]
