# An agent of any role. $HOME/cases.sh, the arms of a `case` on its id, says what it does besides passing.
id=$UNITBOARD_AGENT
cat > /dev/null
echo "$id" >> "$HOME/started"
status=done verdict=CONFIRMED blocking= cross= met=1 assumptions= resolution=no-change

# Writes a file of $2 lines that no other agent would write.
put() {
    mkdir -p "$(dirname "$1")"
    : > "$1"
    n=0
    while [ $((n += 1)) -le "${2:-1}" ]; do echo "$id $n" >> "$1"; done
}
first_time() { mkdir "$HOME/once-$id" 2> /dev/null; }
wait_for() { until [ -e "$1" ]; do sleep 0.05; done; }

eval "case \$id in $(cat "$HOME/cases.sh") esac"

printf 'VERDICT: %s\nEVIDENCE: none\nOPEN: none\n' "$verdict" > "$UNITBOARD_REPORT"
case $UNITBOARD_ROLE in
    reviewer) fields='"verdict":"'$verdict'","blocking":['$blocking'],"cross_scope":['$cross']' ;;
    controller) fields='"resolution":"'$resolution'","reason":"my reason"' ;;
    scorer) fields='"verdict":"'$verdict'","blockers":['$blocking'],"met":['$met'],"assumptions":['$assumptions']' ;;
    builder | trimmer) fields='"summary":"my summary"' ;;
    *) fields='"status":"'$status'","summary":"my summary"' ;;
esac
echo "{$fields,\"stop\":\"none\"}"
