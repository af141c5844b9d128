#!/usr/bin/env bash
# Usage: nightly.sh CONN_LOG [STATE_FILE]
# Clusters a Zeek conn.log, and prints what is new since the job whose id is in STATE_FILE.
set -euo pipefail
log=${1:?usage: nightly.sh CONN_LOG [STATE_FILE]}
state=${2:-last-job}
url=${SHARK_URL:-localhost:8000}
answer=$(mktemp)
trap 'rm -f "$answer"' EXIT

# Leaves the response in $answer. If the request fails, prints the reason and stops.
api() {
    : >"$answer"
    curl -sS --fail-with-body --retry 5 --retry-connrefused -o "$answer" \
        ${SHARK_API_KEY:+-H "Authorization: Bearer $SHARK_API_KEY"} "$url$1" "${@:2}" ||
        { jq -r .detail "$answer" >&2; exit 1; }
}

# Submit. The key makes curl's retries safe. A blank previous_job_id counts as none.
previous=$(cat "$state" 2>/dev/null || true)
api /v1/jobs -H "Idempotency-Key: nightly-$HOSTNAME-$(date +%s)-$$" \
    -F "file=@\"$log\"" -F id_column=uid -F previous_job_id="$previous"
job=$(jq -r .id "$answer")

# Wait.
until api "/v1/jobs/$job" -H 'Prefer: wait=30'; jq -e .done "$answer" >/dev/null; do sleep 1; done
if [[ $(jq -r .status "$answer") != succeeded ]]; then
    jq -r '"Job \(.id) \(.status). \(.error.detail // "")"' "$answer" >&2
    exit 1
fi

# List the clusters that are new (on the first night, all of them) and those that are gone.
jq -r '.result | .changes as $changes
    | "\(.rows) connections in \(.k) clusters",
      (.clusters[] | select($changes == null or (.key | IN($changes.new[].to[])))
        | "new \(.key), \(.size) rows: \(.summary)"),
      ($changes.gone[]? | "gone \(.from[0]), \(.size_before) rows")' "$answer"

# List the most anomalous connections.
api "/v1/jobs/$job/labels?min_anomaly=0.99"
jq -r 'sort_by(-.anomaly)[:3][] | "anomaly \(.id) in cluster \(.cluster)"' "$answer"

echo "$job" >"$state"
