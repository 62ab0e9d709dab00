# Shared by the scripts, which source it. It moves to the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH="${CARGO_HOME:-$HOME/.cargo}/bin:$PATH"
target="${CARGO_TARGET_DIR:-$PWD/target}"
# Large downloads, which all checkouts share.
downloads="${XDG_CACHE_HOME:-$HOME/.cache}/clsan-tests"

apt_get() {
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt-get. Install the equivalent of: apt-get $*" >&2
        return 1
    fi
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    # Automatic upgrades often hold the lock on a machine that has just started.
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@"
}

refresh_package_lists() {
    # One unreachable source should not stop an installation that the others can serve.
    [ -n "${lists_are_fresh:-}" ] || apt_get update || true
    lists_are_fresh=1
}

install_packages() {
    local package missing=()
    for package; do
        [[ "$(dpkg-query -W -f='${Status}' "$package" 2>/dev/null)" = *"ok installed"* ]] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing ${missing[*]}" >&2
    refresh_package_lists
    apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Prints the major versions of clang, from 15 on, that apt has to offer, oldest first.
packaged_clangs() {
    apt-cache pkgnames clang- | sed -n 's/^clang-\([0-9]*\)$/\1/p' | awk '$1 >= 15' | sort -n
}

# Debian's clang packages bring the LLVM library with them.
install_clang() {
    compgen -G '/usr/lib/llvm-1[5-9]/bin/clang' >/dev/null && return
    compgen -G '/usr/lib/llvm-[2-9][0-9]/bin/clang' >/dev/null && return
    refresh_package_lists
    local newest
    newest=$(packaged_clangs | tail -n 1)
    install_packages "clang-${newest:?this release of the distribution has no clang 15 or newer}"
}

# Distributions package a Rust that is too old.
install_rust() {
    local wanted=1.95 present
    present=$(cargo --version 2>/dev/null | cut -d' ' -f2) || true
    printf '%s\n' "$wanted" "${present:-0}" | sort -VC && return
    if command -v rustup >/dev/null; then
        rustup toolchain install "$wanted" --profile default
        export RUSTUP_TOOLCHAIN=$wanted
    else
        install_packages curl ca-certificates
        echo "Installing Rust with rustup" >&2
        curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path
        hash -r
    fi
}

install_build_tools() {
    install_packages gcc libc6-dev ocl-icd-opencl-dev
    install_clang
    install_rust
}

# Installs packages from conda-forge in a new prefix. Usage: conda_create PREFIX [OPTIONS...] PACKAGES...
conda_create() {
    local conda
    if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "Install micromamba, which is needed to put ${*: -1} in $1" >&2
        return 1
    fi
    echo "Installing ${*: -1} in $1" >&2
    "$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" >/dev/null
}

# The SYCL tests' compiler, from conda-forge. It takes 3 GB.
export DPCPP_PREFIX="${DPCPP_PREFIX:-$downloads/dpcpp}"

install_dpcpp() {
    [ -x "$DPCPP_PREFIX/bin/icpx" ] || conda_create "$DPCPP_PREFIX" 'dpcpp_impl_linux-64=2025.3'
}

# DPC++ needs a newer Level Zero loader than Debian has.
export LEVEL_ZERO_PREFIX="${LEVEL_ZERO_PREFIX:-$downloads/level-zero}"

install_level_zero() {
    [ -e "$LEVEL_ZERO_PREFIX/lib/libze_loader.so.1" ] || conda_create "$LEVEL_ZERO_PREFIX" 'level-zero=1.33'
}

# conda-forge's compiler lacks OpenMP's offload runtime and device libraries, which Intel publishes on PyPI.
install_openmp() {
    [ ! -e "$DPCPP_PREFIX/lib/libomptarget.so" ] || return 0
    echo "Installing intel-openmp in $DPCPP_PREFIX" >&2
    # Outside a virtual environment, Debian's pip adds `local` to the prefix.
    install_packages python3-venv && /usr/bin/python3 -m venv "$downloads/pip" &&
        "$downloads/pip/bin/pip" install --quiet --disable-pip-version-check --no-deps --prefix "$DPCPP_PREFIX" \
            'intel-openmp==2025.3.*'
}

# Runs the file tests, which are a Linux program, against clsan for another system: $CLSAN, or else a debug build.
# Usage: test_port SYSTEM BUILT_COMMAND [CARGO TEST ARGUMENTS...]
test_port() {
    unset CARGO_BUILD_TARGET
    install_build_tools
    [ -n "${CLSAN:-}" ] || scripts/cross "$1" cargo build --locked
    TEST_SYSTEM=$1 TEST_CLSAN=$(realpath -e "${CLSAN:-$2}") \
        cargo test --locked --config "target.'cfg(unix)'.runner = ['scripts/cross', '$1']" --test files "${@:3}"
}

# Runs a command, and requires that clsan reports an overrun in it.
finds_an_overrun() {
    local status=0 report
    report=$("$@" 2>&1) || status=$?
    [[ $status = 1 && $report = *"error[out-of-bounds]"* ]] && return
    printf '%s\n' "$* gave status $status:" "$report" >&2
    return 1
}
