#!/usr/bin/env bash
# Installs the build, moves the installation, and uses it as an outsider would.
set -euo pipefail
if grep -q '^CTPIPE_SANITIZE:STRING=.' "$CTPIPE_BUILD_DIR/CMakeCache.txt"; then
    echo "skipped: a sanitized library cannot serve programs built without the sanitizer"
    exit 77
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake --install "$CTPIPE_BUILD_DIR" --prefix "$work/first" >/dev/null
mv first moved
prefix=$work/moved share=$work/moved/share/ctpipe
PATH=$prefix/bin:$PATH
if grep -rIlF -e "$CTPIPE_SOURCE_DIR/" -e "$CTPIPE_BUILD_DIR" -e "$work" "$prefix"; then
    echo "these files name a folder that may be gone"
    exit 1
fi
grep -qF "libctpipe.so.1 => $prefix/" <<<"$(ldd "$prefix/bin/ctpipe")"

ctpipe phantom scan.nii.gz --size 32,32,16
ctpipe run isotropic scan.nii.gz -o isotropic
grep -q RAS <<<"$(ctpipe info isotropic/scan.nii.gz)"

cmp "$share/configs/isotropic.yaml" "$CTPIPE_SOURCE_DIR/configs/isotropic.yaml"

# The page on validation, as written. Its tests pass, and fail once anything is amiss.
sed -n '/^```sh/,/^```/{/^```/!p}' "$CTPIPE_SOURCE_DIR/docs/validation.md" >validation.sh
bash -euo pipefail validation.sh | tee log
grep -qE '^100% tests passed.* out of 2$' log
validation_fails() {
    if ctest --test-dir study/build --output-on-failure -R "$1" >log; then return 1; fi
    grep -F "$2" log
}
ctpipe convert study/out/images/first.nii.gz study/reference/images/first.nii.gz --force \
    'rescale: {offset: 0.005}'
validation_fails exact 'different: images/first.nii.gz'
ctest --test-dir study/build -R close --no-tests=error
sed -i '/masks/d' study/pipeline.yaml
validation_fails close 'only in B: masks/first.nii.gz'
echo broken >study/scans/second.nii.gz
validation_fails close 'The run of pipeline.yaml failed'

for example in plugin embed; do
    cmake -S "$share/examples/$example" -B $example -DCMAKE_PREFIX_PATH="$prefix" \
        -DUNSHARP_CUDA=OFF >/dev/null
    cmake --build $example >/dev/null
done
echo 'stages: [{unsharp: {amount: 0}}, write_nifti]' >sharpen.yaml
ctpipe run sharpen.yaml scan.nii.gz -o sharpened --plugin plugin/unsharp.so
ctpipe compare scan.nii.gz sharpened/scan.nii.gz

PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name ctpipe.pc)")
export PKG_CONFIG_PATH
read -ra flags <<<"$(pkg-config --cflags --libs ctpipe)"
cc "$share/examples/embed/embed.c" "${flags[@]}" -o by_pkg_config
embed/embed >expected
LD_LIBRARY_PATH=$(pkg-config --variable=libdir ctpipe)${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
    ./by_pkg_config | diff expected -

# The two programs of the library's page.
awk '/^```/ { is_code = $0 == "```c"; count += is_code; next } is_code { print >("page" count ".c") }' \
    "$CTPIPE_SOURCE_DIR/docs/library.md"
for program in page1 page2; do
    cc -Wall -Werror $program.c "${flags[@]}" -Wl,-rpath,"$(pkg-config --variable=libdir ctpipe)" -o $program
done
./page1 scan.nii.gz | grep -xF 'scan is done'
./page2 scan.nii.gz back.nii.gz
grep -qE '32 ?x ?32 ?x ?16' <<<"$(ctpipe info back.nii.gz)"

CTPIPE_PLUGIN_PATH="" ctpipe stages --schema | cmp - "$share/ctpipe.schema.json"
grep -qF 'write\-config' <<<"$(zcat "$prefix/share/man/man1/ctpipe.1.gz")"

source "$prefix/share/bash-completion/completions/ctpipe"
completes() {
    local expected=$1
    shift
    COMP_WORDS=(ctpipe "$@") COMP_CWORD=$#
    _ctpipe ctpipe "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"
    diff <(echo "$expected") <(echo "${COMPREPLY[*]}")
}
completes "restore report" re
completes "--device --dry-run" run --d
completes "--output" run --o
completes "cpu cuda" run --device c
completes "write_nifti write_nrrd write_npy" stages write_n
