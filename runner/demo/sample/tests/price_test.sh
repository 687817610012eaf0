#!/bin/sh
# shellcheck source=/dev/null
. ./price.sh

status=0
expect() {
  if [ "$2" = "$3" ]; then
    echo "ok - $1"
  else
    echo "not ok - $1 # got $2, not $3"
    status=1
  fi
}

echo 1..3
expect "three at 4 cost 12" "$(subtotal 3 4)" 12
expect "an order of 49 pays for shipping" "$(shipping 49)" 5
expect "an order of 50 ships free" "$(shipping 50)" 0
exit $status
