# Turns a title into the last part of a web address.
slug() {
  echo "$1"
}
