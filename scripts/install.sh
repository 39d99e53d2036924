#!/bin/sh
# Installs Daymark from a release, after checking the download against the release's SHA256SUMS.
#
#   sh install.sh [ADDRESS]
#
# ADDRESS is the folder that has SHA256SUMS and the tarballs. The program goes to ~/.local/bin, or to
# DAYMARK_INSTALL_DIR. It needs curl.
set -eu

# The release workflow fills this in, so the published script needs no argument.
published=''

fail() {
  echo "install: $*" >&2
  exit 1
}

find_target() {
  case $(uname -m) in
    x86_64 | amd64) processor=x86_64 ;;
    aarch64 | arm64) processor=aarch64 ;;
    *) processor=$(uname -m) ;;
  esac
  case $(uname -s) in
    Linux) echo "$processor-unknown-linux-gnu" ;;
    Darwin)
      # A shell under Rosetta reports x86_64.
      [ "$(sysctl -n hw.optional.arm64 2>/dev/null || true)" != 1 ] || processor=aarch64
      echo "$processor-apple-darwin"
      ;;
    *) fail "Daymark runs on Linux and macOS, and on Windows through WSL." ;;
  esac
}

download() {
  # wget would follow a redirect to plain HTTP.
  command -v curl >/dev/null || fail "This needs curl."
  curl --fail --silent --show-error --location --proto-redir =https --retry 2 --output "$work/$1" "$address/$1" ||
    fail "Cannot download $address/$1."
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# Nothing runs until the last line has been read, so a script that was cut off on its way does nothing.
main() {
  address=${1:-$published}
  address=${address%/}
  case $address in
    '') fail "Give the address of a release: sh install.sh ADDRESS" ;;
    https://*) ;;
    # Over plain HTTP, whoever could alter the tarball could alter its checksum too.
    *) echo "$address" | grep -Eq '^http://(127\.0\.0\.1|localhost)(:[0-9]+)?(/|$)' ||
      fail "The address must begin with https://." ;;
  esac
  folder=${DAYMARK_INSTALL_DIR:-$HOME/.local/bin}
  target=$(find_target)
  # Working in the final folder makes the last step a rename, which a running host survives.
  { mkdir -p "$folder" && work=$(mktemp -d "$folder/.daymark.XXXXXX"); } ||
    fail "Cannot write in $folder. Set DAYMARK_INSTALL_DIR to another folder."
  trap 'rm -rf "$work"' EXIT
  trap 'exit 1' HUP INT TERM

  download SHA256SUMS
  line=$(grep -E "^[0-9a-f]{64}  daymark-[0-9A-Za-z.+-]+-$target\.tar\.gz\$" "$work/SHA256SUMS" | head -n 1)
  [ -n "$line" ] || fail "That release has no build for $target."
  tarball=${line#*  }
  download "$tarball"
  [ "$(sha256 <"$work/$tarball")" = "${line%% *}" ] ||
    fail "The checksum of $tarball is wrong. Nothing was installed."

  program=${tarball%.tar.gz}/daymark
  tar -C "$work" -xzof "$work/$tarball" "$program"
  version=$("$work/$program" --version) || fail "The program does not run on this machine. Nothing was installed."
  if [ -e "$folder/daymark" ]; then next='restart'; else next='phone .'; fi
  mv -f "$work/$program" "$folder/daymark"

  echo "Installed $version in $folder."
  case ":$PATH:" in
    *":$folder:"*) run=daymark ;;
    *)
      echo "That folder is not on your PATH. Add it in your shell's profile."
      run=$folder/daymark
      ;;
  esac
  if [ "$next" = restart ]; then
    echo "If a host is running, upgrade it with: $run $next"
  else
    echo "Next, in a project's folder, run: $run $next"
  fi
}

main "$@"
