# A sweep through a real Slurm. The coordinator is a job and keeps the workers' jobs queued, and
# each of the two is requeued.

# Slurm's name lookups fail on a host whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
mkdir controller node /run/munge
sed "s|@|$PWD|" "$ROOT/.ci/cluster.d/slurm.conf" >slurm.conf
export SLURM_CONF="$PWD/slurm.conf"
mungekey --create --keyfile=/run/munge/key
start munged munged --foreground --force --socket=/run/munge/socket --key-file=/run/munge/key \
  --pid-file=/run/munge/pid --seed-file=/run/munge/seed
eventually munge --no-input --socket=/run/munge/socket
start slurmctld slurmctld -D
start slurmd slurmd -D
node_is_idle() { [ "$(sinfo --noheader --format=%T)" = idle ]; }
eventually node_is_idle

# job_of COMMAND: the id of the job that runs it.
job_of() { squeue --noheader --format='%i %j' | grep "odesweep-$1" | cut --delimiter=' ' --fields=1; }
has_restarted() { scontrol show job "$1" | tr '\n' ' ' | grep 'JobState=RUNNING.*Restarts=[1-9]'; }
has_no_job() { ! job_of "$1"; }

echo 'echo "set up"' >'set up.sh'
launch() { odesweep launch slurm --dir state --setup 'set up.sh' "$@" -- --time=30 --cpus-per-task=1; }

coordinator="$(launch --coordinator)"
eventually is_serving
[ -z "$(launch --coordinator)" ]
odesweep submit "$SWEEP" --access state/access.json
launch --check >doctor.log
grep 'set up' doctor.log
grep '1 core' doctor.log

# What Slurm sends it before its time limit.
scancel --batch --signal=USR1 "$coordinator"
eventually has_restarted "$coordinator"
eventually is_serving

launch --keep --jobs 1 --with=--idle=5
eventually is_training
worker="$(job_of worker)"
scontrol requeue "$worker"
eventually has_attempt 'handed back'
eventually is_finished
has_undisturbed_results
[ "$(grep --count '1 slot on the CPU' state/slurm/odesweep-worker-*-"$worker".log)" -ge 2 ]
eventually has_no_job worker

scancel "$coordinator"
eventually has_no_job coordinator
stop slurmd
stop slurmctld
stop munged
