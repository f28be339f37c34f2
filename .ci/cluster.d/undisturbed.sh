# The results that every other check must reproduce.

odesweep run "$SWEEP" --dir state --device cpu
status="$(odesweep status --dir state --json)"
jq --exit-status '.sweeps[0].evaluations.succeeded == 2' <<<"$status"
results >results.txt
