#!/bin/sh
set -ex
[ "$(sh fare.sh 2)" = 300 ]
[ "$(sh fare.sh 2 --child)" = 150 ]
[ "$(sh fare.sh 1 --child)" = 112 ]
