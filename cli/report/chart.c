// SPDX-License-Identifier: GPL-2.0-only
/* gnuplot gets only numbers and our own words, so no text of a result can become a command. */
#include "cli/report/chart.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "shared/lib/error.h"
#include "shared/lib/process.h"
#include "shared/abi/catalogue.h"

/* Okabe and Ito's colours, which colour-blind readers can tell apart. */
static const char *const colours[MODE_COUNT] = {
	[MODE_OFF] = "#777777",	  [MODE_STOCK] = "#d55e00", [MODE_HYPERCALL] = "#e69f00",
	[MODE_BATCH] = "#56b4e9", [MODE_PV] = "#0072b2",
};

bool chart_shares(const struct result *one, const struct result *other)
{
	return one->run == other->run && !strcmp(one->phase, other->phase) &&
	       results_share_settings(one, other);
}

static bool is_drawn(const struct result *result, const struct result *first)
{
	return !result->error && chart_shares(result, first);
}

static double fault_rate(const struct result *result)
{
	return json_number_value(json_object_get(result->json, "faults_per_second"));
}

static bool write_points(const struct table *table, const struct result *first, enum mode mode,
			 FILE *script)
{
	bool any = false;

	fprintf(script, "$%s << END\n", mode_names[mode]);
	for (size_t row = 0; row < table->row_count; row++) {
		const struct result *result = table->rows[row];
		double rate = fault_rate(result);

		if (!is_drawn(result, first) || strcmp(result->mode, mode_names[mode]) != 0)
			continue;
		any = true;
		fprintf(script, "%" JSON_INTEGER_FORMAT " ", result->vcpus);
		if (rate > 0)
			fprintf(script, "%g %g %g\n", rate,
				rate * result->seconds / result->slowest,
				rate * result->seconds / result->fastest);
		else
			fprintf(script, "%g %g %g\n", result->seconds, result->fastest,
				result->slowest);
	}
	fputs("END\n", script);
	return any;
}

static void write_axes(const struct table *table, const struct result *first, FILE *script)
{
	bool rates = fault_rate(first) > 0;
	double least = INFINITY, most = 0;

	fputs("set logscale x 2\nset xtics nomirror ()\n", script);
	for (size_t row = 0; row < table->row_count; row++) {
		double vcpus = (double)table->rows[row]->vcpus;

		if (!is_drawn(table->rows[row], first))
			continue;
		fprintf(script, "set xtics add ('%.0f' %.0f)\n", vcpus, vcpus);
		least = fmin(least, vcpus);
		most = fmax(most, vcpus);
	}
	fprintf(script, "set xrange [%g:%g]\nset xlabel 'vCPUs'\n", least / 1.25, most * 1.25);
	fprintf(script, "%s\nset ytics nomirror\nset ylabel '%s%s'\n",
		rates ? "set yrange [0:*]" : "set logscale y",
		rates ? "faults a second" : "seconds", first->emulated ? " (emulated)" : "");
}

/* False if there is nothing to draw. */
static bool write_script(const struct table *table, const struct result *first, size_t number,
			 FILE *script)
{
	bool drawn[MODE_COUNT];
	bool any = false;

	fprintf(script,
		"set terminal svg size 560,340 dynamic noenhanced font 'sans-serif,13' name 'chart%zu' background 'white'\n"
		"set border 3\nset grid ytics lc rgb '#cccccc'\nset key outside top center horizontal samplen 2\n",
		number);
	write_axes(table, first, script);
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		drawn[mode] = write_points(table, first, mode, script);

	for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
		if (!drawn[mode])
			continue;
		/* The range is a vector, since gnuplot's error bars blank out the points. */
		fprintf(script,
			"%s $%s smooth unique with linespoints lw 2 pt %d ps 0.6 lc rgb '%s' title '%s',"
			" '' using 1:3:(0):($4 - $3) with vectors nohead lc rgb '%s' notitle",
			any ? "," : "plot", mode_names[mode], 5 + 2 * mode, colours[mode],
			mode_names[mode], colours[mode]);
		any = true;
	}
	fputc('\n', script);
	return any;
}

int chart_write(const struct table *table, const struct result *first, size_t number, FILE *stream,
		struct error *error)
{
	FILE *script = checked(fdopen(memfd_create("chart", 0), "w"));
	char *path = format_text("/proc/self/fd/%d", fileno(script));
	const char *argv[] = { "gnuplot", "--default-settings", path, NULL };
	int failed = 0;
	char *svg = NULL;

	if (write_script(table, first, number, script)) {
		fflush(script);
		if (process_capture(argv, true, &svg, error) || !strstr(svg, "<svg"))
			failed = error_set(
				error,
				"gnuplot could not draw a chart; Debian has it in gnuplot-nox");
		else
			fputs(strstr(svg, "<svg"), stream);
	}
	fclose(script);
	free(path);
	free(svg);
	return failed;
}
