#!/usr/bin/env bash
# One shard of a batch; see submit. Arguments: the program, the number of shards, and those of
# `ctpipe run`. A shard that is requeued skips the cases it has finished.
#SBATCH --job-name=ctpipe
#SBATCH --output=ctpipe-%A_%a.log
#SBATCH --open-mode=append
#SBATCH --cpus-per-task=8
#SBATCH --mem=16G
#SBATCH --time=4:00:00
#SBATCH --requeue
set -euo pipefail
ctpipe=$1 shards=$2
shift 2

# Not every cluster confines a job to what it was given.
limits=(--threads "${SLURM_CPUS_PER_TASK:-1}")
if [[ ${SLURM_MEM_PER_NODE:-0} -gt 0 ]]; then
    limits+=(--memory "${SLURM_MEM_PER_NODE}M")
fi
exec "$ctpipe" run "${limits[@]}" --shard "$SLURM_ARRAY_TASK_ID/$shards" "$@"
