# shellcheck shell=bash disable=SC2034
# Where things are. ATTNDIFF_PRESET picks a CMake preset and ATTNDIFF_BUILD_DIR moves its folder.

CHECKOUT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
DEPS=$(realpath -m "$CHECKOUT/.deps")
PRESET=${ATTNDIFF_PRESET:-default}
BUILD_DIR="$CHECKOUT/build"
[[ $PRESET == default ]] || BUILD_DIR+="-$PRESET"
BUILD_DIR=$(realpath -m "${ATTNDIFF_BUILD_DIR:-$BUILD_DIR}")
