# shellcheck shell=bash
# Sourced by the other scripts: goes to the repository's root, and installs what they need.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")

say() {
    printf '==> %s\n' "$*" >&2
}

# fill TEMPLATE NAME=VALUE...: prints the template with each value in place of its @NAME@.
fill() {
    local text pair
    text=$(<"$1")
    for pair in "${@:2}"; do
        text=${text//"@${pair%%=*}@"/"${pair#*=}"}
    done
    printf '%s\n' "$text"
}

# packages_for USER...: the name and description of each package that these users need.
packages_for() {
    local user package description
    while read -r user package description; do
        if [[ $user != '#' && (" $* " == *" $user "* || " $* " == *" all "*) ]]; then
            printf '%s %s\n' "$package" "$description"
        fi
    done <scripts/packages.txt
}

# install_packages USER...: installs those of their packages that are missing.
install_packages() {
    if ! command -v cargo >/dev/null; then
        say "Rust is needed, and cargo is not on the PATH: see https://rustup.rs"
        exit 1
    fi
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian or Ubuntu, so nothing is installed for you. You need:"
        packages_for "$@" | cut -d' ' -f2- | sed 's/^/      /' >&2
        return
    fi
    local package missing=() as_root=()
    while read -r package _; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
            missing+=("$package")
        fi
    done < <(packages_for "$@")
    ((${#missing[@]})) || return 0
    if ((EUID)); then
        if ! command -v sudo >/dev/null; then
            say "Packages are missing, and there is no sudo. As root, run:"
            say "apt-get install ${missing[*]}"
            exit 1
        fi
        as_root=(sudo)
    fi
    say "Installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# Puts Prometheus and promtool on the PATH. Installing the package would start a server.
use_prometheus() {
    local unpacked=$target/prometheus
    PATH=$PATH:$unpacked/usr/bin
    command -v promtool >/dev/null && return
    if ! command -v apt-get >/dev/null; then
        say "You also need Prometheus and promtool"
        return
    fi
    say "Unpacking Prometheus into $unpacked"
    mkdir -p "$unpacked"
    (cd "$unpacked" && apt-get download -qq prometheus && dpkg-deb -x ./*.deb . && rm ./*.deb) >&2
}

# Puts first on the PATH a Python that has the system's modules and those of requirements.txt.
use_python_tools() {
    local venv=$target/venv
    if ! cmp -s scripts/requirements.txt "$venv/requirements.txt"; then
        say "Installing the Python tools of scripts/requirements.txt into $venv"
        /usr/bin/python3 -m venv --clear --system-site-packages "$venv"
        "$venv/bin/python" -m pip install -q -r scripts/requirements.txt
        cp scripts/requirements.txt "$venv/"
    fi
    PATH=$venv/bin:$PATH
}
