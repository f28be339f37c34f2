#SBATCH --signal=B:USR1@60

# job
trap 'scontrol requeue "$SLURM_JOB_ID"; wait' USR1
"${command[@]}" &
wait $!
