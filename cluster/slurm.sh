#!/usr/bin/env bash
# One distsim command on a Ray cluster that lasts as long as the allocation. With distsim on the PATH:
#   sbatch --nodes 4 cluster/slurm.sh sweep study.toml --out results
#SBATCH --job-name=distsim
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=02:00:00
#SBATCH --requeue
set -euo pipefail

# A token for this job alone. It travels in the environment, which other users cannot read.
RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
export RAY_TMPDIR=/tmp/ray-$SLURM_JOB_ID

# This script runs on the allocation's first node, which becomes the head.
head=$SLURMD_NODENAME
port=$((20000 + SLURM_JOB_ID % 10000))
steps=()
trap 'kill "${steps[@]}" 2>/dev/null || true' EXIT

wait_for_nodes() {
  for _ in {1..60}; do
    if (($(timeout 20 ray status --address "$head:$port" 2>/dev/null | grep -c '^ *1 node_') >= $1)); then
      return
    fi
    sleep 5
  done
  echo "Fewer than $1 Ray nodes came up. See the messages above." >&2
  exit 1
}

srun --overlap --nodes=1 --ntasks=1 --nodelist="$head" --cpu-bind=none \
  ray start --block --head --port="$port" --include-dashboard=false &
steps+=($!)
wait_for_nodes 1

if ((others = SLURM_JOB_NUM_NODES - 1)); then
  srun --overlap --nodes="$others" --ntasks="$others" --exclude="$head" --cpu-bind=none \
    --no-kill --kill-on-bad-exit=0 ray start --block --address="$head:$port" &
  steps+=($!)
  wait_for_nodes "$SLURM_JOB_NUM_NODES"
fi

distsim "$@" --address "$head:$port"
