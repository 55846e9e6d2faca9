#!/bin/sh
# on-gpu.sh N COMMAND...: runs the command so that, of the GPUs that it would have seen, it sees only
# number N. This is a script because it must run inside a launcher, which may change the variables.
#
# HIP reads HIP_VISIBLE_DEVICES, or else CUDA_VISIBLE_DEVICES. It counts among the GPUs that
# ROCR_VISIBLE_DEVICES leaves, so that one stays as it is.
set -f
wanted=$1
shift

# Both runtimes stop reading a list at a negative number, so -1 hides every GPU.
entry_of() (
  IFS=', '
  index=0
  for entry in $1; do
    case $entry in -*) break ;; esac
    if [ "$index" = "$wanted" ]; then
      printf %s "$entry"
      exit
    fi
    index=$((index + 1))
  done
  printf %s -1
)

hip=$wanted
cuda=$wanted
if [ "${HIP_VISIBLE_DEVICES+set}${CUDA_VISIBLE_DEVICES+set}" ]; then
  hip=$(entry_of "${HIP_VISIBLE_DEVICES-$CUDA_VISIBLE_DEVICES}")
  cuda=$(entry_of "${CUDA_VISIBLE_DEVICES-$HIP_VISIBLE_DEVICES}")
fi
export HIP_VISIBLE_DEVICES="$hip" CUDA_VISIBLE_DEVICES="$cuda"
exec "$@"
