#!/usr/bin/env bash
# Installs the wheel that CTPIPE_TEST_WHEEL names in a minimal Debian without our libraries, and uses
# it there as an ordinary user. It needs root, debootstrap and a network.
set -euo pipefail
if [[ -z ${CTPIPE_TEST_WHEEL-} ]]; then
    echo "skipped: CTPIPE_TEST_WHEEL is not set"
    exit 77
fi
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
inside() { unshare --pid --fork --root="$root" --mount-proc "$@"; }

debootstrap --variant=minbase --include=python3,python3-venv bookworm "$root" >/dev/null
inside useradd --create-home user
python3 -m pip download --quiet --only-binary=:all: --python-version 3.11 --dest "$root/wheels" numpy
cp "$CTPIPE_TEST_WHEEL" "$root/wheels"
cp -r "$CTPIPE_SOURCE_DIR/tests/compatibility/0.1.0/study/export" "$root/series"
cp "$CTPIPE_SOURCE_DIR/tests/install/use_package.py" "$root"
inside su --login user --command '
    python3 -m venv venv && . venv/bin/activate &&
    pip install --quiet --no-index --find-links /wheels ctpipe &&
    python /use_package.py /series'

# Each library that the wheel brings is listed with its package, whose licence is there.
site=$(echo "$root"/home/user/venv/lib/python*/site-packages)
licences=$(echo "$site"/ctpipe-*.dist-info/licenses)
for library in "$site"/ctpipe.libs/*; do
    package=$(grep -F ": ${library##*/}" "$licences/BUNDLED.txt" | cut -d= -f1)
    [[ -s $licences/$package/copyright ]]
done
