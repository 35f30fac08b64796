#!/bin/bash
# Fills the current folder with one small package for each installer, as upstream.py serves them.
set -euo pipefail
root=$PWD
mkdir -p files.test cdn.test debian.test pypi.org/simple/greet files.pythonhosted.org \
  registry.npmjs.org index.crates.io/gr/ee static.crates.io/crates/greet/1.0.0
cd "$(mktemp -d -p "$root")"

echo "hello from curl" >"$root/cdn.test/signed"
echo "https://cdn.test/signed?for=the-operator" >"$root/files.test/greeting.redirect"

git init -q -b main repository
echo "hello from git" >repository/greeting
git -C repository add .
git -C repository -c user.name=a -c user.email=a@localhost commit -qm Greet
git clone -q --bare repository "$root/files.test/greet.git"

mkdir greet-1.0.dist-info
echo 'print("hello from a wheel")' >greet.py
printf 'Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n' >greet-1.0.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >greet-1.0.dist-info/WHEEL
printf '%s,,\n' greet.py greet-1.0.dist-info/{METADATA,WHEEL,RECORD} >greet-1.0.dist-info/RECORD
wheel=files.pythonhosted.org/greet-1.0-py3-none-any.whl
python3 -m zipfile -c "$root/$wheel" greet.py greet-1.0.dist-info
echo "<a href=\"https://$wheel\">${wheel#*/}</a>" >"$root/pypi.org/simple/greet/index.html"

mkdir package
echo '{"name": "greet", "version": "1.0.0"}' >package/package.json
echo 'console.log("hello from npm")' >package/index.js
tar -czf "$root/registry.npmjs.org/greet.tgz" package
echo '{"name": "greet", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "greet",
  "version": "1.0.0", "dist": {"tarball": "https://registry.npmjs.org/greet.tgz"}}}}' \
  >"$root/registry.npmjs.org/greet"

mkdir -p greet-1.0.0/src
printf '[package]\nname = "greet"\nversion = "1.0.0"\n' >greet-1.0.0/Cargo.toml
echo "// hello from cargo" >greet-1.0.0/src/lib.rs
crate=$root/static.crates.io/crates/greet/1.0.0/download
tar -czf "$crate" greet-1.0.0
echo '{"dl": "https://static.crates.io/crates"}' >"$root/index.crates.io/config.json"
printf '{"name": "greet", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%.64s"}\n' \
  "$(sha256sum "$crate")" >"$root/index.crates.io/gr/ee/greet"

mkdir -p deb/DEBIAN deb/usr/bin
printf 'Package: greet\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n' \
  >deb/DEBIAN/control
printf '#!/bin/sh\necho hello from apt\n' | install /dev/stdin deb/usr/bin/greet
dpkg-deb --build deb "$root/debian.test/greet.deb" >/dev/null
digest() { echo "$(sha256sum <"$1" | cut -c-64) $(stat -c %s "$1")"; }
read -r sum size < <(digest "$root/debian.test/greet.deb")
printf 'Filename: greet.deb\nSHA256: %s\nSize: %s\n' "$sum" "$size" |
  cat deb/DEBIAN/control - >"$root/debian.test/Packages"

# The first argument says when the index expires.
export GNUPGHOME=$PWD
gpg=(gpg --quiet --batch --pinentry-mode loopback --passphrase '')
"${gpg[@]}" --quick-generate-key greeter ed25519 2>/dev/null
"${gpg[@]}" --export >"$root/archive.gpg"
printf 'Date: %s\nValid-Until: %s\nSHA256:\n %s Packages\n' "$(date -Ru -d '-2 years')" \
  "$(date -Ru -d "$1")" "$(digest "$root/debian.test/Packages")" |
  "${gpg[@]}" --clearsign >"$root/debian.test/InRelease"
gpgconf --kill gpg-agent
