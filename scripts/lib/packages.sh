# shellcheck shell=bash
# Debian and Ubuntu packages without root: apt downloads them from the configured mirror, with
# lists of its own under .deps/apt, and dpkg-deb unpacks them into a folder.

private_apt() {
  mkdir -p "$DEPS/apt/lists/partial" "$DEPS/apt/cache/archives/partial"
  cat >"$DEPS/apt/apt.conf" <<CONF
Dir::State::lists "$DEPS/apt/lists";
Dir::Cache "$DEPS/apt/cache";
Dir::Log "$DEPS/apt";
Debug::NoLocking "true";
Acquire::Languages "none";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
CONF
  apt-get -c "$DEPS/apt/apt.conf" -q "$@"
}

is_installed() {
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# Points each link under a folder at the unpacked file if there is one, else at the system's.
repair_links() {
  local folder=$1 link target
  while IFS= read -r -d '' link; do
    target=$(readlink "$link")
    [[ $target != "$folder"/* ]] || continue
    [[ $target == /* ]] || target=$(realpath -ms "$(dirname "${link#"$folder"}")/$target")
    if [[ -e $folder$target || -L $folder$target ]]; then
      ln -sfn "$(realpath -ms --relative-to "$(dirname "$link")" "$folder$target")" "$link"
    else
      ln -sfn "$target" "$link"
    fi
  done < <(find "$folder" -type l -print0)
}

download_and_unpack() {
  local folder=$1 archive
  shift
  # One source out of reach does no harm unless it holds what we need, and then the download fails.
  private_apt update || true
  private_apt clean
  if ! private_apt install --download-only --reinstall --no-install-recommends -y "$@"; then
    echo "Install them by hand and run this again: sudo apt-get install $*"
    return 1
  fi
  mkdir -p "$folder"
  for archive in "$DEPS"/apt/cache/archives/*.deb; do
    # apt also offers upgrades, and a second C library beside the system's would break both.
    if [[ " $* " == *" $(dpkg-deb -f "$archive" Package) "* ]] ||
      ! is_installed "$(dpkg-deb -f "$archive" Package):$(dpkg-deb -f "$archive" Architecture)"; then
      dpkg-deb -x "$archive" "$folder"
    fi
  done
  private_apt clean
  repair_links "$folder"
}

# fetch_packages FOLDER PACKAGE...: unpacks them, and whatever they need that the system lacks.
fetch_packages() {
  local folder=$1
  shift
  have apt-get || die "there is no apt-get to fetch with; install your system's equivalents of: $*"
  locked "$DEPS/apt.lock" \
    quietly "fetching $* into ${folder#"$CHECKOUT"/}" download_and_unpack "$folder" "$@"
}
