#!/bin/sh
set -ex
[ "$(sh fare.sh 2)" = 300 ]
