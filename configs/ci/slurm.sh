#!/usr/bin/env bash
# One shard of a sweep for each task of a Slurm job array. Submit it again to complete the shards
# that were cut short.
#
#   array=$(sbatch --parsable slurm.sh FOLDER SUITE [FLAGS OF attndiff run])
#   sbatch --wait --dependency="afterany:$array" \
#     --wrap 'attndiff merge FOLDER/shard-* --out FOLDER/all --overwrite'
#
#SBATCH --job-name=attndiff
#SBATCH --array=1-8
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=8
#SBATCH --time=2:00:00
set -euo pipefail

folder=${1:?name the folder for the shards, and then the suite}
shift
exec attndiff run --device gpu "$@" --shard slurm --resume \
  --out "$folder/shard-${SLURM_ARRAY_TASK_ID:?submit this with sbatch, as a job array}"
