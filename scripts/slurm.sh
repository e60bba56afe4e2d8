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

# RUN=FOLDER goes on with an earlier job's run.
run="${RUN:-outputs/slurm-$SLURM_JOB_ID}"
command=(train trainer=ddp trainer.num_nodes="$SLURM_NNODES" hydra.run.dir="$run" "$@")
if [ -e "$run/job.json" ]; then
  command=(resume "$run" trainer.num_nodes="$SLURM_NNODES")
fi
status=0
srun --kill-on-bad-exit bakeoff "${command[@]}" || status=$?
# SLURM requeues a pre-empted job by itself, but not one that stopped for its time limit.
if [ "$status" -eq 143 ]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
