#!/bin/bash
# One run on several nodes, which goes on from its checkpoint when it is requeued.
#
#   source .venv/bin/activate
#   sbatch scripts/slurm.sh model=llama_qlora data.path=products.csv data.target=price
#
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --time=24:00:00
#SBATCH --requeue
# Two minutes before the time limit, the run saves and stops.
#SBATCH --signal=TERM@120
set -euo pipefail

run="outputs/slurm-$SLURM_JOB_ID"
if [ -e "$run/job.json" ]; then
  exec srun --kill-on-bad-exit bakeoff resume "$run"
fi
exec srun --kill-on-bad-exit bakeoff train trainer=ddp trainer.num_nodes="$SLURM_NNODES" \
  hydra.run.dir="$run" "$@"
