# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage: differential.sh PROGRAM stock|driver SEED STEPS
# Prints what the program prints, then the checks of the kernel log, then the driver's work.
# shellcheck source=tests/driver/guest/lib.sh
. ./lib.sh
set -e

[ "$2" = stock ] || insmod /pvflush.ko

"$1" "$3" "$4"
check_log_is_clean
[ "$2" = stock ] || echo "driver: batches=$(cat $state/batches) fallbacks=$(fallbacks)"
