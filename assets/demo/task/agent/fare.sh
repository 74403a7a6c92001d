#!/bin/sh
# Prints the fare in cents for a number of zones. With --child it is half, rounded down.
zones=$1
fare=$((150 + 75 * zones))
[ "${2-}" != --child ] || fare=$((fare / 2))
echo "$fare"
