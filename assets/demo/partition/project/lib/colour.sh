bold() { printf '\033[1m%s\033[0m\n' "$1"; }
