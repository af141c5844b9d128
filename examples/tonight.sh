#!/usr/bin/env bash
# Usage: tonight.sh CONN_LOG [SERIES]
# Adds a Zeek conn.log to a series, and prints what is new, known to be bad, recurring or silent.
set -euo pipefail
log=${1:?usage: tonight.sh CONN_LOG [SERIES]}
series=${2:-conn}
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

# Submit. The key makes curl's retries safe.
api /v1/jobs -H "Idempotency-Key: nightly-$HOSTNAME-$(date +%s)-$$" \
    -F "file=@\"$log\"" -F id_column=uid --form-string "series=$series"
job=$(jq -r .id "$answer")

# Wait.
until api "/v1/jobs/$job" -H 'Prefer: wait=30'; jq -e .done "$answer" >/dev/null; do sleep 1; done
if [[ $(jq -r .status "$answer") != succeeded ]]; then
    jq -r '"Job \(.id) \(.status). \(.error.detail // "")"' "$answer" >&2
    exit 1
fi

# Print. A summary quotes the log, so its control characters are replaced.
jq -r '.id as $job | .result | .series as $series
    | def finding($kind): "\($kind) \(.key), \(.size) rows: \(.name // .summary)";
      def is_old: if $series.repeats then IN($series.job_ids[:-1][]) else . != $job end;
      def unjudged: if .first_job_id | is_old then "returned" else "new" end;
    "\($job): \(.rows) connections in \(.k) clusters",
    ($series.repeats | values | "same rows as \(.)"),
    (.warnings[] | select(.code == "few_columns_compared") | "warning: \(.message)"),
    (.novelties[] | finding(.verdict // unjudged)),
    (.novelties_omitted | select(. > 0) | "omitted: \(.) more novelties"),
    (.recurring[] | finding("recurring")),
    (.silences[] | "silent, \(.count) rows and usually \(.usual): \(.summary)"),
    (.changes.returned[]? | "returned \(.to[0]), \(.size_after) rows"),
    (.changes.gone[]? | "gone \(.from[0]), \(.size_before) rows")
    | gsub("[[:cntrl:]]"; "?")' "$answer"
