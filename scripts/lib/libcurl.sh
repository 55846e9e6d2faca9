# shellcheck shell=bash
# libcurl for `attndiff needle`, which loads it when it runs. Source build.sh first.

has_libcurl() {
  [[ -n ${ATTNDIFF_LIBCURL:-} ]] ||
    [[ $(PATH="$PATH:/sbin" ldconfig -p 2>/dev/null) =~ libcurl(-gnutls)?\.so\.4 ]]
}

# Unpacks one under .deps if the system has none. If that fails, the program says what it lacks.
use_libcurl() {
  local folder="$DEPS/libcurl"
  if has_libcurl; then return; fi
  [[ -e $folder/usr/lib/$MULTIARCH/libcurl.so.4 ]] ||
    (fetch_packages "$folder" libcurl4) </dev/null >&2 || return 0
  export LD_LIBRARY_PATH="$folder/usr/lib/$MULTIARCH:$folder/lib/$MULTIARCH${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
}
