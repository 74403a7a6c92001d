#!/bin/sh
# Prints the fare in cents for a number of zones.
zones=$1
echo $((150 + 75 * zones))
