# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
# For the guests of probe.test: Debian's node_exporter reads what "check --prometheus" writes.

# start_exporter PROGRAM: on the guest's own loopback.
start_exporter() {
	mkdir /tmp/metrics
	ip link set lo up
	"$1" --web.listen-address=127.0.0.1:9100 --web.disable-exporter-metrics --collector.disable-defaults \
		--collector.textfile --collector.textfile.directory=/tmp/metrics 2>/tmp/exporter.log &
	wait_until 120 wget -q -O /dev/null http://127.0.0.1:9100/metrics 2>/dev/null || bail_out "$(cat /tmp/exporter.log)"
}

# check_metrics NAME SAMPLE...: each is a whole line of what node_exporter serves.
check_metrics() {
	name=$1
	shift
	set -- "$@" 'node_textfile_scrape_error 0'
	pvflush check --driver --prometheus >/tmp/metrics/new && mv /tmp/metrics/new /tmp/metrics/pvflush.prom
	wget -q -O /tmp/scraped http://127.0.0.1:9100/metrics
	check_equal "$name" "$(for sample; do grep -Fx "$sample" /tmp/scraped; done)" "$(printf '%s\n' "$@")"
}
