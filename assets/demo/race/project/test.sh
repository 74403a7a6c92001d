. ./slug.sh
expect() { [ "$(slug "$1")" = "$2" ] || { echo "FAIL: '$1' gave '$(slug "$1")', not '$2'"; exit 1; }; }
expect 'one' 'one'
expect 'two words' 'two-words'
expect '  wide   gaps ' 'wide-gaps'
echo '3 passed'
