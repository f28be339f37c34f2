#SBATCH --signal=B:TERM@60

# Slurm sets this when it grants GPUs. Unset, it would mean all of the node's.
export CUDA_VISIBLE_DEVICES="${CUDA_VISIBLE_DEVICES-}"

# job
exec "${command[@]}"
