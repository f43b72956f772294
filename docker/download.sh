#!/bin/sh
# Fills /downloads/STAGE with the files that a stage adds: Debian packages, and Python's.
set -eu
. /run/rocforge/environment
export DEBIAN_FRONTEND=noninteractive

packages() {
  folder=/downloads/$1/debs
  shift
  mkdir -p "$folder/partial"
  apt-get install --yes --no-install-recommends --reinstall --download-only \
    -o Dir::Cache::archives="$folder" "$@"
}

# An Ubuntu image, such as ROCm's, keeps its own archive.
if [ -f /run/rocforge/sources.list ] && grep -qx ID=debian /etc/os-release; then
  rm -f /etc/apt/sources.list.d/debian.sources
  suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
  sed "s/ SUITE / $suite /; s/ SUITE-/ $suite-/" /run/rocforge/sources.list >/etc/apt/sources.list
fi
apt-get update

# The headers of the system's own GCC, as a host of the same release has them.
gcc=$(apt-cache depends g++ | sed -n 's/.*Depends: g++-\([0-9]*\)$/\1/p')
packages runtime python3
# Installed here too, so that the builder gets only what it still lacks.
apt-get install --yes --no-install-recommends /downloads/runtime/debs/*.deb
packages builder ca-certificates debian-archive-keyring git "libstdc++-$gcc-dev" python3-venv

# pip runs from its wheel, which spares installing it. Debian 13's does not start without these.
[ -e /etc/ssl/certs/ca-certificates.crt ] ||
  apt-get install --yes --no-install-recommends ca-certificates
dpkg-deb --extract /downloads/builder/debs/python3-pip-whl_*.deb /tmp/pip
pip=$(echo /tmp/pip/usr/share/python-wheels/pip-*.whl)/pip
python3 -m venv --without-pip /opt/rocforge/venv
for stage in runtime builder; do
  /opt/rocforge/venv/bin/python "$pip" install \
    --disable-pip-version-check --no-cache-dir --progress-bar off \
    --no-deps --require-hashes --no-warn-script-location \
    --root "/downloads/$stage" --requirement "/tmp/$stage.txt"
done
