# A small notebook: notes.sh add TEXT, or notes.sh list
. ./lib/store.sh
case $1 in
  add) add "$2" ;;
  list) list ;;
esac
