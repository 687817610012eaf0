# shellcheck shell=sh

subtotal() { echo $(($1 + $2)); }

shipping() { if [ "$1" -gt 50 ]; then echo 0; else echo 5; fi; }
