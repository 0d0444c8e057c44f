# shellcheck shell=bash
# Sourced by the other scripts: installs the pinned environments and builds kshot with them.

root=$(cd "${BASH_SOURCE[0]%/*}/.." && pwd -P)
cache=${KSHOT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kshot}
[[ $cache == /* ]] || cache=$PWD/$cache

micromamba_release=2.9.0-0
micromamba_sha256=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3

say() { echo "kshot: $*" >&2; }

die() {
  say "$@"
  exit 1
}

# locked FILE COMMAND...: runs the command in a subshell, one process at a time.
locked() (
  mkdir -p "${1%/*}"
  exec 9>"$1"
  if ! flock --nonblock 9; then
    say "waiting for another set-up to finish"
    flock 9
  fi
  "${@:2}" 9>&- </dev/null >&2
)

download_micromamba() {
  local url=https://github.com/mamba-org/micromamba-releases/releases/download
  say "downloading micromamba $micromamba_release"
  curl --fail --location --silent --show-error --connect-timeout 10 --output "$1.part" \
    "$url/$micromamba_release/micromamba-linux-64" ||
    die "could not download micromamba; put micromamba, mamba or conda on the PATH"
  sha256sum --check --status <<<"$micromamba_sha256  $1.part" ||
    die "the micromamba download has the wrong checksum; put micromamba, mamba or conda on the PATH"
  chmod +x "$1.part"
  mv "$1.part" "$1"
}

package_manager() {
  local own=$cache/micromamba-$micromamba_release/micromamba
  type -P micromamba || type -P mamba || type -P conda || {
    mkdir -p "${own%/*}"
    [[ -x $own ]] || download_micromamba "$own"
    echo "$own"
  }
}

# install_environment PREFIX FILE...
install_environment() {
  local prefix=$1 manager packages wheels
  [[ ! -e $prefix/.complete ]] || return 0
  [[ $(uname -sm) == "Linux x86_64" ]] || die "the pinned environments are for Linux on x86-64; see docs/install.md"
  manager=$(package_manager)
  mapfile -t packages < <(sed -n 's/^  - \(.*=.*\)/\1/p' "${@:2}")
  mapfile -t wheels < <(sed -n 's/^      - //p' "${@:2}")
  say "installing ${prefix##*/} in ${prefix%/*} (first use only)"
  rm -rf "$prefix"
  # Login nodes have no driver, so the solver is told that a new enough one exists.
  CONDA_OVERRIDE_CUDA=13.0 CONDA_REMOTE_CONNECT_TIMEOUT_SECS=10 CONDA_REMOTE_MAX_RETRIES=1 \
    MAMBA_REMOTE_CONNECT_TIMEOUT_SECS=10 MAMBA_REMOTE_MAX_RETRIES=1 \
    "$manager" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" ||
    die "could not install from conda-forge. Without a network, run this once on a login node, or see docs/install.md"
  ((${#wheels[@]} == 0)) || "$prefix/bin/python" -m pip install --quiet --no-deps --root-user-action ignore "${wheels[@]}" ||
    die "could not install ${wheels[*]} from PyPI"
  touch "$prefix/.complete"
}

# environment NAME...: prints the folder that holds the packages of launch/environments/NAME.yml, installing them
# if need be. The folder is named by the files' hash, so a change never disturbs the jobs that use an older one.
environment() {
  local files=("${@/#/$root/launch/environments/}") hash prefix
  files=("${files[@]/%/.yml}")
  hash=$(cat "${files[@]}" | sha256sum)
  prefix=$cache/environments/$1-${hash:0:12}
  [[ -e $prefix/.complete ]] || locked "$cache/environments/.lock" install_environment "$prefix" "${files[@]}"
  echo "$prefix"
}

# Prints which libtorch to build with: cpu, cuda12 or cuda13.
flavour() {
  local driver=""
  [[ ! -r /sys/module/nvidia/version ]] || driver=$(</sys/module/nvidia/version)
  [[ -n $driver ]] || driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null) || driver=""
  case ${KSHOT_CUDA:-auto}:${driver%%.*} in
    0:* | auto:) echo cpu ;;
    # With no driver to ask, as on a login node, take the release that works with old and new drivers.
    12:* | 1:) echo cuda12 ;;
    13:*) echo cuda13 ;;
    1:* | auto:*) if ((${driver%%.*} >= 580)); then echo cuda13; else echo cuda12; fi ;;
    *) die "KSHOT_CUDA is '$KSHOT_CUDA', but must be 0, 1, 12 or 13" ;;
  esac
}

# Sets `toolchain` to the environment to build with, and `build` to the folder to build in.
choose_toolchain() {
  local name
  name=$(flavour)
  toolchain=$(environment "$name" common)
  build=$root/build/${toolchain##*/}${CI:+-ci}
}

# Runs a command with the toolchain first on the PATH, and without the flags that a site's modules set.
with_toolchain() {
  env -u CFLAGS -u CXXFLAGS -u CPPFLAGS -u CUDAFLAGS -u LDFLAGS -u CPATH -u CPLUS_INCLUDE_PATH -u LIBRARY_PATH \
    -u LD_LIBRARY_PATH -u CMAKE_PREFIX_PATH -u CUDA_HOME -u CUDA_PATH -u MPI_HOME \
    PATH="$toolchain/bin:$PATH" CCACHE_DIR="$cache/ccache" CCACHE_BASEDIR="$root" CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1 \
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime "$@"
}

# configure FOLDER [CMAKE_OPTION...]
configure() {
  local warnings_are_errors=OFF
  [[ -z ${CI:-} ]] || warnings_are_errors=ON
  mkdir -p "$1"
  with_toolchain cmake -S "$root" -B "$1" -G Ninja -DKSHOT_ENVIRONMENT="$toolchain" -C "$root/launch/conda.cmake" \
    -DCMAKE_COMPILE_WARNING_AS_ERROR=$warnings_are_errors "${@:2}" >"$1/configure.log" 2>&1 || {
    cat "$1/configure.log" >&2
    die "CMake could not configure $1"
  }
}

# Much quicker than asking ninja. Folders count too, so that a removed file is noticed.
is_built() {
  [[ -e $build/$1.built && -e $build/bin/kshot ]] &&
    [[ -z $(cd "$root" && find CMakeLists.txt cmake configs include launch preprocess resources slurm src \
      -newer "$build/$1.built" -print -quit 2>/dev/null) ]]
}

compile() {
  local jobs
  # A compiler can take 2 GB, and login nodes are shared.
  jobs=$(awk -v cores="$(env -u OMP_NUM_THREADS nproc)" '/^MemAvailable/ {
    jobs = int($2 / 2e6); if (jobs > cores) jobs = cores; if (jobs > 16) jobs = 16; print (jobs > 1 ? jobs : 1) }' \
    /proc/meminfo)
  touch "$build/$1.started"
  [[ -e $build/build.ninja ]] || {
    say "building in $build (a few minutes, on first use)"
    configure "$build"
  }
  with_toolchain ninja -C "$build" -j "${KSHOT_JOBS:-$jobs}" "$1" || die "the build failed"
  mv "$build/$1.started" "$build/$1.built"
}

build_target() { locked "$build/.lock" compile "$1"; }
