# Sourced by ./demo, ./check, scripts/wheel and .ci/run: installs what is missing, and builds.

packages=(gcc g++ make cmake pkg-config libnifti2-dev zlib1g-dev libisal-dev libyaml-dev libspng-dev
    libjansson-dev libcsv-dev libxxhash-dev libdlpack-dev libgdcm-dev libcmocka-dev)
python_packages=(python3-dev python3-venv)

install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so going on with what is installed. Needed: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        as_root=(sudo)
        command -v sudo >/dev/null || {
            echo "Run this as root first: apt-get install ${missing[*]}" >&2
            return 1
        }
    fi
    echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -q
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qy --no-install-recommends "${missing[@]}"
}

# build FOLDER TARGET [CMAKE OPTION...]
build() {
    local folder=$1 target=$2
    shift 2
    install_packages "${packages[@]}"
    cmake -S . -B "$folder" "$@"
    cmake --build "$folder" --target "$target" --parallel "$(nproc)"
}
