# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# usage, in a guest on --root /, as postgres: programs.sh TESTS BUILD
# shellcheck source=tests/lib/tap.sh
. "$1/lib/tap.sh"
# shellcheck source=tests/run/guest/lib.sh
. "$1/run/guest/lib.sh"
PATH=$2:$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1):$PATH

check_equal "the user is PostgreSQL's" "$(id -un) $HOME" "postgres /var/lib/postgresql"
check_files "a share" "$2/tests/run/files" operations

echo 'int main(void) { return 7; }' >seven.c
check "gcc compiles on the share" gcc -o seven seven.c
check_equal "the compiled program runs" "$(./seven || echo $?)" 7

check_equal "Python runs, with processes, a database and a resolver" "$(python3 -c '
import multiprocessing, socket, sqlite3
database = sqlite3.connect("wal.db")
mode = database.execute("pragma journal_mode=wal").fetchone()[0]
database.execute("create table t(a)")
with multiprocessing.Pool(2) as pool:
    print(mode, sum(pool.map(abs, [-1, -2])), socket.gethostbyname(socket.gethostname()))')" \
	"wal 3 127.0.0.1"

check_match "Java runs, with its heap on huge pages" \
	"$(java -XX:+UseLargePages -XX:+UseSerialGC -Xmx64m -Xlog:pagesize -version 2>&1)" 'Heap: .* page_size=2M'

export PGDATA=/tmp/database PGCTLTIMEOUT=600
check "PostgreSQL makes a database" initdb --no-sync --auth trust
check "PostgreSQL starts on huge pages" pg_ctl start -l /tmp/log -o '-c huge_pages=on -c shared_buffers=16MB -k /tmp'
check_equal "PostgreSQL answers a query" "$(psql -h localhost -XAtc 'select 6 * 7')" 42
check "PostgreSQL stops" pg_ctl stop

check_match "pvflush itself finds the driver" "$(pvflush check 2>&1)" 'transport +(pvflush|ipi)'
finish
