# Shared by the scripts here: installs what is missing. Tools without a system package go into $TOOLS.
set -euo pipefail
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TOOLS=${BUCLE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/bucle-tools}
cd "$ROOT"
mkdir -p "$TOOLS"
LEFT_OUT=()
trap tell_what_was_left_out EXIT

have() { command -v "$1" >/dev/null 2>&1; }

fail() {
  echo "error: $*" >&2
  exit 1
}

apt_install() {
  have apt-get || fail "install $*, then run this again"
  local sudo=
  [ "$(id -u)" = 0 ] || sudo=sudo
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

# conda_install FOLDER PACKAGE...
conda_install() {
  [ -f "$1/.complete" ] && return
  if ! have micromamba; then
    echo "micromamba is missing, which is how this script gets ${*:2}" >&2
    return 1
  fi
  rm -rf "$1"
  micromamba create -y -q -p "$1" -c conda-forge "${@:2}" >&2 && touch "$1/.complete"
}

# python_env FOLDER REQUIREMENT...
python_env() {
  [ "$(cat "$1/.complete" 2>/dev/null)" = "${*:2}" ] && return
  have python3 || apt_install python3 python3-venv
  python3 -c "import ensurepip" 2>/dev/null || apt_install python3-venv
  python3 -m venv "$1"
  "$1/bin/pip" install -q "${@:2}" >&2
  echo "${*:2}" >"$1/.complete"
}

need_rust() {
  have cargo || fail "install Rust 1.95 or later from https://rustup.rs"
  have cc || apt_install build-essential
}

need_browser() {
  local program
  for program in "${BUCLE_CHROMIUM:-}" chromium-headless-shell chrome-headless-shell chromium chromium-browser \
    google-chrome-stable google-chrome "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"; do
    have "$program" && return
  done
  apt_install chromium-headless-shell fonts-liberation
}

# optional WHAT COMMAND...: runs a command that gets a tool. If that fails, says what is left out; in CI nothing is.
optional() {
  "${@:2}" && return
  [ -z "${CI:-}" ] || fail "CI leaves nothing out, and cannot run $1"
  LEFT_OUT+=("$1")
  echo "WARNING: LEAVING OUT $1" >&2
  return 1
}

# Repeats those warnings where they are seen: last.
tell_what_was_left_out() {
  local what
  for what in "${LEFT_OUT[@]}"; do
    echo "WARNING: NOT RUN: $what" >&2
  done
}

# conda_tool PROGRAM PACKAGE: puts a program on the PATH, or returns 1 if it is missing and so is micromamba.
conda_tool() {
  have "$1" && return
  conda_install "$TOOLS/$1" "$2" || return 1
  PATH=$PATH:$TOOLS/$1/bin
}

# Sets WASM_PATH to a PATH whose cargo can build plugins. Where rustup cannot add the target, conda-forge has one.
need_wasm_target() {
  local target=wasm32-unknown-unknown
  WASM_PATH=$PATH
  [ -d "$(rustc --print sysroot)/lib/rustlib/$target" ] && return
  [ ! -f "$TOOLS/rust-wasm/.complete" ] && have rustup && timeout 120 rustup target add $target >&2 && return
  conda_install "$TOOLS/rust-wasm" rust=1.96.0 rust-std-$target=1.96.0 ||
    fail "Rust's wasm target is missing; run \`rustup target add $target\`"
  WASM_PATH=$TOOLS/rust-wasm/bin:$PATH
}

need_node_modules() {
  have npm || apt_install nodejs npm
  [ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --no-audit --no-fund >&2
  PATH=$ROOT/node_modules/.bin:$PATH
}

need_python_tools() {
  python_env "$TOOLS/python" "componentize-py==0.25.*" "schemathesis==4.*" "mcp==2.4.*" ruff mypy
  PATH=$TOOLS/python/bin:$PATH
}

# A browser with a window, a screen for it, a hand to click with, and the tool that makes it trust a certificate.
need_desktop() {
  have Xvfb && have xdotool && have certutil || apt_install xvfb xdotool libnss3-tools
  have chromium || have chromium-browser || have google-chrome || apt_install chromium
}

# Sets FIREFOX.
need_firefox() {
  have firefox || have firefox-esr || apt_install firefox-esr
  FIREFOX=$(command -v firefox-esr || command -v firefox)
  export FIREFOX
}

need_temporal() {
  conda_tool temporal temporalio-cli
}

# The real applications that the tests work in. Sets APPS_PYTHON.
need_python_apps() {
  python_env "$TOOLS/apps" "django==5.2.*" "datasette==0.65.*"
  export APPS_PYTHON=$TOOLS/apps/bin/python
}

# The SDKs whose types the tests hold requests and replies against. Sets VENDORS_PYTHON.
need_vendor_sdks() {
  python_env "$TOOLS/vendors" "openai==3.76.*" "anthropic==2.25.*" "google-genai==3.12.*"
  export VENDORS_PYTHON=$TOOLS/vendors/bin/python
}

# What other systems would use with a server: a client generator, a webhook verifier, OTLP's types. Sets CLIENTS_PYTHON.
need_api_clients() {
  python_env "$TOOLS/clients" "openapi-python-client==0.29.*" "standardwebhooks==1.*" "opentelemetry-proto==1.*"
  export CLIENTS_PYTHON=$TOOLS/clients/bin/python
}

# What makes the packages, and what their tests install them with. Sets PACKAGING to the folder of these programs.
need_packaging_tools() {
  python_env "$TOOLS/packaging" "datamodel-code-generator==0.118.*" "wheel==0.48.*" "uv==0.14.*"
  export PACKAGING=$TOOLS/packaging/bin
}

# Sets CROSS_PATH to a PATH whose cargo knows the standard library of these targets.
need_cross_targets() {
  local target is_missing=
  CROSS_PATH=$PATH
  for target in "$@"; do
    [ -d "$(rustc --print sysroot)/lib/rustlib/$target" ] || is_missing=1
  done
  [ -n "$is_missing" ] || return 0
  [ ! -f "$TOOLS/rust-cross/.complete" ] && have rustup && timeout 120 rustup target add "$@" >&2 && return
  conda_install "$TOOLS/rust-cross" rust=1.96.0 $(printf 'rust-std-%s=1.96.0 ' "$@") || return 1
  CROSS_PATH=$TOOLS/rust-cross/bin:$PATH
}

need_cosign() {
  conda_tool cosign "cosign=3"
}

need_gitea() {
  conda_tool gitea "gitea=1.25"
}

# What replicas share: PostgreSQL, and SeaweedFS in place of S3.
need_stores() {
  conda_install "$TOOLS/postgres" postgresql=18 && conda_install "$TOOLS/weed" seaweedfs=4 || return 1
  PATH=$PATH:$TOOLS/postgres/bin:$TOOLS/weed/bin
}
