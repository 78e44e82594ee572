// SPDX-License-Identifier: GPL-2.0-only
/* gnuplot gets only numbers and our own words, so no text of a result can become a command. */
#include "cli/bench/report/chart.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "shared/lib/process.h"
#include "shared/protocol/catalogue.h"

/* Okabe and Ito's colours, which colour-blind readers can tell apart. */
static const char *const colours[MODE_COUNT] = {
	[MODE_OFF] = "#777777",	  [MODE_STOCK] = "#d55e00", [MODE_HYPERCALL] = "#e69f00",
	[MODE_BATCH] = "#56b4e9", [MODE_PV] = "#0072b2",
};

enum panel {
	PANEL_TIME,
	PANEL_IPIS,
	PANEL_COUNT
};

struct chart {
	const struct table *table;
	const struct result *first;
	FILE *script;
	unsigned int modes; /* those that have points */
	double least_vcpus, most_vcpus;
	bool rates; /* faults a second, in place of seconds */
};

static bool is_drawn(const struct chart *chart, const struct result *result, enum mode mode)
{
	return !result->error && !strcmp(result->mode, mode_names[mode]) &&
	       results_in_one_curve(result, chart->first);
}

static struct interval point_of(const struct chart *chart, const struct result *result,
				enum panel panel)
{
	struct interval time = result->seconds;
	double faults = result_number(result, "faults_per_second") * time.median;

	if (panel == PANEL_IPIS)
		return result->ipis;
	if (!interval_is_known(time))
		time = result->range;
	if (chart->rates)
		return (struct interval){ faults / time.median, faults / time.high,
					  faults / time.low };
	return time;
}

/*
 * Writes a gnuplot data block for each mode. A line holds the vCPUs, the median and the interval's
 * ends, none below @floor. Returns the highest value.
 */
static double write_points(const struct chart *chart, enum panel panel, double floor)
{
	double highest = 0;

	for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
		fprintf(chart->script, "$%s%d << END\n", mode_names[mode], panel);
		for (size_t row = 0; row < chart->table->row_count; row++) {
			const struct result *result = chart->table->rows[row];
			struct interval point;

			if (!is_drawn(chart, result, mode))
				continue;
			point = point_of(chart, result, panel);
			fprintf(chart->script, "%d %g %g %g\n", (int)result->vcpus,
				fmax(point.median, floor), fmax(point.low, floor),
				fmax(point.high, floor));
			highest = fmax(highest, point.high);
		}
		fputs("END\n", chart->script);
	}
	return highest;
}

static void plot_lines(const struct chart *chart, enum panel panel, const char *label,
		       double highest)
{
	const char *joint = "plot";

	fprintf(chart->script, "set title '%s' offset 0,-0.7\n", label);
	if (panel == PANEL_IPIS)
		fprintf(chart->script, "unset key\nset logscale y\nset yrange [0.8:%g]\n",
			fmax(1.5 * highest, 10));
	else
		fputs(chart->rates ? "set yrange [0:*]\n" : "set logscale y\n", chart->script);
	/* The interval is a vector, since gnuplot's error bars blank out the points. */
	for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
		if (!(chart->modes & MODE_BIT(mode)))
			continue;
		fprintf(chart->script,
			"%s $%s%d using 1:2 smooth unique with linespoints lw 2 pt %d ps 0.6 lc rgb '%s' title '%s',"
			" '' using 1:3:(0):($4 - $3) with vectors nohead lc rgb '%s' notitle",
			joint, mode_names[mode], panel, 5 + 2 * mode, colours[mode],
			mode_names[mode], colours[mode]);
		joint = ",";
	}
	fputc('\n', chart->script);
}

static void plot_bars(const struct chart *chart, enum panel panel, const char *label,
		      double highest)
{
	const char *joint = "plot";
	int place = 0;

	/* The room on the right is for the longest bar's figure. */
	fprintf(chart->script, "set title '%s, %.0f vCPU%s' offset 0,-0.7\nset xrange [0:%g]\n%s",
		label, chart->most_vcpus, chart->most_vcpus > 1 ? "s" : "",
		highest > 0 ? 1.4 * highest : 1, panel == PANEL_IPIS ? "unset ytics\n" : "");
	for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
		if (!(chart->modes & MODE_BIT(mode)))
			continue;
		fprintf(chart->script,
			"%s y = %d, $%s%d using 2:(y):(0):2:(y - 0.35):(y + 0.35):ytic('%s') with boxxyerror lc rgb '%s',"
			" '' using 3:(y):($4 - $3):(0) with vectors nohead lw 1.5 lc rgb 'black',"
			" '' using 4:(y):(sprintf($2 < 100 ? '%%.3g' : '%%.0f', $2)) with labels left offset 0.4,0",
			joint, place++, mode_names[mode], panel, mode_names[mode], colours[mode]);
		joint = ",";
	}
	fputc('\n', chart->script);
}

/*
 * Finds the modes and the range of vCPUs that the chart has, and writes a tick for each vCPU count.
 */
static void survey(struct chart *chart)
{
	chart->rates = result_number(chart->first, "faults_per_second") > 0;
	chart->least_vcpus = INFINITY;
	fputs("set xtics nomirror ()\n", chart->script);
	for (size_t row = 0; row < chart->table->row_count; row++) {
		double vcpus = (double)chart->table->rows[row]->vcpus;

		for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
			if (!is_drawn(chart, chart->table->rows[row], mode))
				continue;
			fprintf(chart->script, "set xtics add ('%.0f' %.0f)\n", vcpus, vcpus);
			chart->modes |= MODE_BIT(mode);
			chart->least_vcpus = fmin(chart->least_vcpus, vcpus);
			chart->most_vcpus = fmax(chart->most_vcpus, vcpus);
		}
	}
}

static void write_script(const struct chart *chart)
{
	bool bars = chart->least_vcpus == chart->most_vcpus;
	int mode_count = __builtin_popcount(chart->modes);
	char *time_label = format_text("%s%s", chart->rates ? "faults a second" : "seconds",
				       chart->first->emulated ? " (emulated)" : "");

	/* The name keeps this chart's SVG ids apart from those of the page's other charts. */
	fprintf(chart->script,
		"set terminal svg size 600,%d dynamic noenhanced font 'sans-serif,14' name 'chart%td' background 'white'\n",
		bars ? 50 + 30 * mode_count : 320, chart->first - chart->table->report->results);
	if (bars)
		fprintf(chart->script,
			"set border 2\nunset key\nunset xtics\nset ytics nomirror scale 0\nset style fill solid noborder\n"
			"set yrange [%d - 0.4:-0.6]\nset multiplot layout 1,2 margins 0.14,0.99,0.04,%g spacing 0.04\n",
			mode_count, 1 - 40.0 / (50 + 30 * mode_count));
	else
		fprintf(chart->script,
			"set border 3\nset grid ytics lc rgb '#cccccc'\nset ytics nomirror\nset xlabel 'vCPUs' offset 0,0.5\n"
			"set key at screen 0.5,0.99 center top vertical maxrows 1 samplen 1 width -1\n"
			"set logscale x 2\nset xrange [%g:%g]\n"
			"set multiplot layout 1,2 margins 0.12,0.98,0.17,0.8 spacing 0.13\n",
			chart->least_vcpus / 1.25, chart->most_vcpus * 1.25);

	for (enum panel panel = 0; panel < PANEL_COUNT; panel++) {
		const char *label = panel == PANEL_TIME ? time_label : "IPIs";
		double highest;

		if (panel == PANEL_IPIS &&
		    !json_is_number(json_object_get(chart->first->json, "ipis")))
			continue;
		highest = write_points(chart, panel, panel == PANEL_IPIS && !bars ? 1 : 0);
		(bars ? plot_bars : plot_lines)(chart, panel, label, highest);
	}
	fputs("unset multiplot\n", chart->script);
	free(time_label);
}

/*
 * Returns what gnuplot printed, to be freed, or NULL. process_capture() would not do, since it runs
 * nothing after Ctrl-C, and an interrupted benchmark must still save its page.
 */
static char *run_gnuplot(FILE *script)
{
	int output = memfd_create("svg", MFD_CLOEXEC), status = -1;
	struct strings argv = { 0 };
	struct error ignored;
	char *printed;
	pid_t pid;

	fflush(script);
	strings_append(&argv, "sh", "-c", "exec gnuplot --default-settings /dev/stdin 2>/dev/null");
	pid = process_start(&argv, fileno(script), output, &ignored);
	if (pid > 0)
		waitpid(pid, &status, 0);
	lseek(output, 0, SEEK_SET);
	printed = status ? NULL : read_all(output, NULL);
	close(output);
	strings_free(&argv);
	return printed;
}

int chart_write(const struct table *table, const struct result *first, FILE *stream,
		struct error *error)
{
	struct chart chart = { .table = table,
			       .first = first,
			       .script = checked(fdopen(memfd_create("chart", MFD_CLOEXEC), "w")) };
	char *printed = NULL;
	const char *svg = "";

	survey(&chart);
	if (chart.modes) {
		write_script(&chart);
		printed = run_gnuplot(chart.script);
		svg = strstr(printed ?: "", "<svg");
	}
	fclose(chart.script);
	if (!svg) {
		free(printed);
		return error_set(error,
				 "gnuplot could not draw a chart; Debian has it in gnuplot-nox");
	}
	fputs(svg, stream);
	free(printed);
	return 0;
}
