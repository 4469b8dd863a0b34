#!/usr/bin/env bash
# Builds the image and runs it as docker-compose.yml does, with no Docker engine and no image registry.
# Needs root, and Debian's buildah, debootstrap and curl.
#
#   deploy/try-image.sh WORK_FOLDER      (it keeps the base system there, for the next run)
#
# DEBIAN_MIRROR, PIP_INDEX_URL and SSL_CERT_FILE are passed on where they are set.
set -euo pipefail
work=$(realpath "${1:?name a work folder}")
cd "$(dirname "$0")/.."
export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
buildah=(buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs)
port=${PORT:-18000}
url=http://127.0.0.1:$port

[ -d "$work/rootfs" ] ||
    debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates \
        bookworm "$work/rootfs" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
rm -f "$work"/rootfs/var/cache/apt/archives/*.deb
base=$("${buildah[@]}" from scratch)
"${buildah[@]}" add --quiet "$base" "$work/rootfs" /
"${buildah[@]}" config --env PATH=/usr/sbin:/usr/bin ${PIP_INDEX_URL:+--env PIP_INDEX_URL="$PIP_INDEX_URL"} "$base"
if [ -n "${SSL_CERT_FILE:-}" ]; then
    "${buildah[@]}" copy --quiet "$base" "$SSL_CERT_FILE" /etc/ssl/host.crt
    "${buildah[@]}" config --env PIP_CERT=/etc/ssl/host.crt "$base"
fi
"${buildah[@]}" commit --quiet --disable-compression --rm "$base" localhost/svmserve-base
"${buildah[@]}" build --build-arg BASE=localhost/svmserve-base --tag localhost/svmserve .
"${buildah[@]}" images

container=$("${buildah[@]}" from localhost/svmserve)
run=("${buildah[@]}" run --env SVMSERVE_HOST=127.0.0.1 --env SVMSERVE_PORT="$port" "$container")
pid_in() { sed -n "/$2/s/.*\"pid\":\([0-9]*\).*/\1/p" "$work/$1.log"; }
stop() { kill -TERM $(pid_in api '"ready"') $(pid_in worker 'worker ready'); }
await() { for _ in $(seq 300); do "$@" && return; sleep 1; done; echo "Gave up on: $*" >&2; return 1; }
trap 'stop 2>/dev/null || true; wait; "${buildah[@]}" rm "$container" >/dev/null' EXIT

"${run[@]}" svmserve serve --no-trainer --create-key --demo >"$work/api.log" 2>&1 &
api=$!
"${run[@]}" svmserve worker >"$work/worker.log" 2>&1 &
worker=$!
await curl --silent --fail "$url/readyz"

echo "== it runs as the image's user, and its health check passes"
[ "$(stat -c %u "/proc/$(pid_in api '"ready"')")" = 10001 ]
eval "${run[*]@Q} $(sed -n 's/^ *CMD \[\(.*\)\]$/\1/p' Dockerfile | head -n 1 | sed 's/", "/" "/g')"

echo "== the key is needed, and is in no log"
key=$("${run[@]}" cat /data/admin.key)
[ "$(curl --silent --output /dev/null --write-out '%{http_code}' "$url/v1/models")" = 401 ]
call() { curl --silent --fail-with-body --header "Authorization: Bearer $key" "$url$1" "${@:2}"; }
call /v1/models/demo:predict --data '{"instances": [[5.1, 3.5, 1.4, 0.2]]}' | grep setosa
if grep --quiet "$key" "$work/api.log" "$work/worker.log"; then exit 1; fi

echo "== the worker trains, and the API serves the result"
dataset=$(call /v1/datasets --data-binary $'x,y\n0,a\n1,a\n4,b\n5,b' | sed 's/.*"id":"\([0-9a-f]*\)".*/\1/')
call /v1/jobs --data '{"model": "m", "target": "y", "dataset": "'"$dataset"'"}'
await call /v1/models/m:predict --data '{"instances": [[4.5]]}'

echo "== both stop cleanly on SIGTERM"
stop
wait "$api"
wait "$worker"
echo "The image works."
