#!/bin/bash
# Runs a suite on a Ray cluster that spans two or more Slurm nodes. To use GPUs, add --gpus-per-node.
#
#   sbatch examples/slurm.sh examples/study.toml -o runs/study

#SBATCH --nodes=4 --exclusive --mem=0
set -e
head=$(hostname)
others=$((SLURM_JOB_NUM_NODES - 1))

# Every node reads the token from ~/.ray/auth_token, so they must share your home folder.
ray get-auth-token --generate > /dev/null
ray start --head --port=6379
srun --nodes="$others" --ntasks="$others" --exclude="$head" ray start --address="$head:6379" --block &

# A model's copies are counted when it starts, so wait for all the nodes.
timeout 600 python -c "
import ray, time
ray.init('$head:6379')
while len(ray.nodes()) < $SLURM_JOB_NUM_NODES:
    time.sleep(1)
" &
wait -n  # It also ends if srun fails.
pacbench suite "$@" --ray "$head:6379"
