file=${NOTES:-notes.db}
add() { echo "$1" >> "$file"; }
list() { while read -r note; do echo "$note"; done < "$file"; }
