// SPDX-License-Identifier: GPL-2.0-only
/* Text of a result reaches gnuplot only through write_quoted(), so none can become a command. */
#include "cli/bench/report/chart.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/bench/report/answer.h"
#include "shared/lib/file.h"
#include "shared/lib/process.h"
#include "shared/lib/size.h"
#include "shared/protocol/catalogue.h"

#define MAX_CURVES    20
#define MAX_HEADLINES 7
/* In pixels. */
#define WIDTH	     640
#define LINE_HEIGHT  19
#define BAR_HEIGHT   28
#define PANEL_HEIGHT 200
#define LETTER_WIDTH 7.5
/* In letters. */
#define MAX_NAME     36
#define MAX_HEADLINE 82

/* Okabe and Ito's colours, which colour-blind readers can tell apart. */
static const char *const mode_colours[MODE_COUNT] = {
	[MODE_OFF] = "#777777",	  [MODE_STOCK] = "#d55e00", [MODE_HYPERCALL] = "#e69f00",
	[MODE_BATCH] = "#56b4e9", [MODE_PV] = "#0072b2",
};
static const char *const machine_colours[] = { "#d55e00", "#0072b2", "#009e73", "#cc79a7",
					       "#e69f00" };

enum panel {
	PANEL_TIME,
	PANEL_IPIS,
	PANEL_COUNT
};

/* One mode on one machine: a line against vCPUs, or a bar if there is only one vCPU count. */
struct curve {
	enum mode mode;
	size_t machine; /* its number in the chart */
	char *machine_name;
};

struct chart {
	const struct table *table;
	const struct result *first;
	FILE *script;
	struct curve curves[MAX_CURVES];
	size_t count, machine_count;
	struct strings names; /* of the curves */
	struct strings headlines;
	json_int_t least_vcpus, most_vcpus;
	bool rates; /* faults a second, in place of seconds */
};

bool chart_holds(const struct result *first, const struct result *result)
{
	return !result->error && !strcmp(result->phase, first->phase) &&
	       result->emulated == first->emulated &&
	       results_differ_in(result, first, SETTING_FIRST_OF_WORK) == SETTING_COUNT;
}

/* A text of more than @limit bytes loses its middle, since names of kernels differ at their ends. */
static void write_quoted(const char *text, size_t limit, FILE *script)
{
	size_t length = strlen(text);

	fputc('\'', script);
	for (size_t i = 0; i < length; i++) {
		if (length > limit && i == limit / 3) {
			fputs("...", script);
			i += length - limit + 3;
		}
		fputc(isalnum((unsigned char)text[i]) || strchr(" .,:;/+-_=()%", text[i]) ?
			      text[i] :
			      '?',
		      script);
	}
	fputc('\'', script);
}

/* The curve that @result belongs to, which is added if there is room; or NULL. */
static const struct curve *curve_of(struct chart *chart, const struct result *result)
{
	struct curve curve = { .machine = chart->machine_count };

	while (curve.mode < MODE_COUNT && strcmp(result->mode, mode_names[curve.mode]) != 0)
		curve.mode++;
	if (curve.mode == MODE_COUNT || !chart_holds(chart->first, result) ||
	    report_equal_mode(chart->table->report, result))
		return NULL;

	curve.machine_name = table_describe(chart->table, result, 0, SETTING_FIRST_OF_WORK);
	for (const struct curve *other = chart->curves; other < chart->curves + chart->count;
	     other++) {
		if (strcmp(other->machine_name, curve.machine_name) != 0)
			continue;
		curve.machine = other->machine;
		if (other->mode == curve.mode) {
			free(curve.machine_name);
			return other;
		}
	}
	if (chart->count == MAX_CURVES) {
		strings_add_once(&chart->headlines, "Not every machine is drawn.");
		free(curve.machine_name);
		return NULL;
	}
	chart->machine_count += curve.machine == chart->machine_count;
	strings_addf(&chart->names, "%s%s%s", curve.machine_name, *curve.machine_name ? ": " : "",
		     result->mode);
	chart->curves[chart->count] = curve;
	return &chart->curves[chart->count++];
}

static void add_headline(struct chart *chart, const struct curve *curve, struct comparison found,
			 enum against against)
{
	double saved = memory_saved(chart->table->report, found.result);
	char *text = comparison_text(found), *subject = answer_subject(found);
	char *other = table_describe(chart->table, found.reference, 0, SETTING_FIRST_OF_WORK);
	char *memory = against == AGAINST_OFF && saved >= 0 ?
			       format_text("saves %.1f MiB, ", saved / MIB) :
			       NULL;

	if (against == AGAINST_MACHINE)
		strings_addf(&chart->headlines, "%s against %s, %s: %s", curve->machine_name, other,
			     found.result->mode, text);
	else
		strings_addf(&chart->headlines, "%s%s%s: %s%s", other, *other ? ": " : "", subject,
			     memory ?: "", text);
	free(text);
	free(subject);
	free(other);
	free(memory);
}

/* Finds the curves, the range of vCPUs and the headlines, and writes a tick for each vCPU count. */
static void survey(struct chart *chart)
{
	const struct table *table = chart->table;
	const struct result *first = chart->first;
	char *work = table_describe(table, first, SETTING_FIRST_OF_WORK, SETTING_COUNT);

	chart->rates = result_number(first, "faults_per_second") > 0;
	chart->least_vcpus = chart->most_vcpus = first->vcpus;
	fputs("set xtics nomirror ()\n", chart->script);
	strings_addf(&chart->headlines, "%s %s%s%s", first->workload, first->phase,
		     *work ? ", " : "", work);
	free(work);
	for (size_t row = 0; row < table->row_count; row++) {
		json_int_t vcpus = table->rows[row]->vcpus;

		if (!curve_of(chart, table->rows[row]))
			continue;
		fprintf(chart->script, "set xtics add ('%d' %d)\n", (int)vcpus, (int)vcpus);
		chart->least_vcpus = MIN(chart->least_vcpus, vcpus);
		chart->most_vcpus = MAX(chart->most_vcpus, vcpus);
	}
	work = chart->headlines.items[0];
	chart->headlines.items[0] = format_text("%s, at %d vCPU%s", work, (int)chart->most_vcpus,
						chart->most_vcpus > 1 ? "s" : "");
	free(work);

	for (enum against against = 0; against < AGAINST_COUNT; against++) {
		for (size_t row = 0;
		     row < table->row_count && chart->headlines.count < MAX_HEADLINES; row++) {
			const struct result *result = table->rows[row];
			const struct curve *curve = curve_of(chart, result);
			struct comparison found;

			if (!curve || result->vcpus != chart->most_vcpus ||
			    !answer_is_about(table->report, result))
				continue;
			found = comparison_find(table->report, result, against);
			if (found.reference)
				add_headline(chart, curve, found, against);
		}
	}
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
 * Writes a gnuplot data block for each curve. A line holds the vCPUs, the median and the interval's
 * ends, none below @floor. Returns the highest value.
 */
static double write_points(struct chart *chart, enum panel panel, double floor)
{
	double highest = 0;

	for (size_t i = 0; i < chart->count; i++) {
		fprintf(chart->script, "$curve%zu << END\n", i);
		for (size_t row = 0; row < chart->table->row_count; row++) {
			const struct result *result = chart->table->rows[row];
			struct interval point = point_of(chart, result, panel);

			if (curve_of(chart, result) != &chart->curves[i])
				continue;
			fprintf(chart->script, "%d %g %g %g\n", (int)result->vcpus,
				fmax(point.median, floor), fmax(point.low, floor),
				fmax(point.high, floor));
			highest = fmax(highest, point.high);
		}
		fputs("END\n", chart->script);
	}
	return highest;
}

/* Colours tell modes apart; but if each machine has only one mode, they tell the machines apart. */
static const char *colour_of(const struct chart *chart, const struct curve *curve)
{
	if (chart->machine_count > 1 && chart->machine_count == chart->count)
		return machine_colours[curve->machine % ARRAY_SIZE(machine_colours)];
	return mode_colours[curve->mode];
}

static void plot_lines(const struct chart *chart, enum panel panel, double highest)
{
	if (panel == PANEL_IPIS)
		fprintf(chart->script, "unset key\nset logscale y\nset yrange [0.8:%g]\n",
			fmax(1.5 * highest, 10));
	else
		fputs(chart->rates ? "set yrange [0:*]\n" : "set logscale y\n", chart->script);
	/* The interval is a vector, since gnuplot's error bars blank out the points. */
	for (size_t i = 0; i < chart->count; i++) {
		const struct curve *curve = &chart->curves[i];

		fprintf(chart->script,
			"%s $curve%zu using 1:2 smooth unique with linespoints lw 2 dt %zu pt %d ps 0.6 lc rgb '%s' title name%zu,"
			" '' using 1:3:(0):($4 - $3) with vectors nohead lc rgb '%s' notitle",
			i ? "," : "plot", i, curve->machine + 1, 5 + 2 * curve->mode,
			colour_of(chart, curve), i, colour_of(chart, curve));
	}
	fputc('\n', chart->script);
}

static void plot_bars(const struct chart *chart, enum panel panel, double highest)
{
	/* The room on the right is for the longest bar's figure. */
	fprintf(chart->script, "set xrange [0:%g]\n%s", highest > 0 ? 1.45 * highest : 1,
		panel == PANEL_IPIS ? "unset ytics\n" : "");
	for (size_t i = 0; i < chart->count; i++)
		fprintf(chart->script,
			"%s y = %zu, $curve%zu using 2:(y):(0):2:(y - 0.35):(y + 0.35):ytic(name%zu) with boxxyerror lc rgb '%s',"
			" '' using 3:(y):($4 - $3):(0) with vectors nohead lw 1.5 lc rgb 'black',"
			" '' using 4:(y):(sprintf($2 < 100 ? '%%.3g' : '%%.0f', $2)) with labels left offset 0.4,0",
			i ? "," : "plot", i, i, i, colour_of(chart, &chart->curves[i]));
	fputc('\n', chart->script);
}

/* From the top, a chart has its headlines, the two panels with their titles, and a key for lines. */
static void write_layout(const struct chart *chart, bool bars)
{
	double top = LINE_HEIGHT * ((double)chart->headlines.count + 2.5), name_width = 0;
	double key_rows, bottom, height;
	FILE *script = chart->script;

	for (size_t i = 0; i < chart->count; i++) {
		name_width =
			fmax(name_width,
			     LETTER_WIDTH * (double)MIN(strlen(chart->names.items[i]), MAX_NAME));
		fprintf(script, "\nname%zu = ", i);
		write_quoted(chart->names.items[i], MAX_NAME, script);
	}
	key_rows = ceil((double)chart->count / floor(WIDTH / (1.25 * name_width + 50)));
	bottom = bars ? 10 : LINE_HEIGHT * (3 + key_rows);
	height = top + (bars ? BAR_HEIGHT * (double)chart->count : PANEL_HEIGHT) + bottom;

	/* The name keeps this chart's SVG ids apart from those of the page's other charts. */
	fprintf(script,
		"\nset terminal svg size %d,%.0f dynamic noenhanced font 'sans-serif,13' name 'chart%td' background 'white'\n",
		WIDTH, height, chart->first - chart->table->report->results);
	for (size_t i = 0; i < chart->headlines.count; i++) {
		fputs("set label ", script);
		write_quoted(chart->headlines.items[i], MAX_HEADLINE, script);
		fprintf(script, " at screen 0.01,%g%s\n",
			1 - LINE_HEIGHT * ((double)i + 0.8) / height,
			i ? "" : " font 'sans-serif:Bold,14'");
	}
	if (bars)
		fprintf(script,
			"set border 2\nunset key\nunset xtics\nset ytics nomirror scale 0\nset style fill solid noborder\n"
			"set yrange [%zu - 0.4:-0.6]\n",
			chart->count);
	else
		fprintf(script,
			"set border 3\nset grid ytics lc rgb '#cccccc'\nset ytics nomirror\nset xlabel 'vCPUs' offset 0,0.5\n"
			"set key at screen 0.5,0.01 center bottom vertical maxrows %.0f Left reverse samplen 3\n"
			"set logscale x 2\nset xrange [%g:%g]\n",
			key_rows, (double)chart->least_vcpus / 1.25,
			(double)chart->most_vcpus * 1.25);
	fprintf(script, "set multiplot layout 1,2 margins %g,0.98,%g,%g spacing %g\n",
		bars ? (name_width + 20) / WIDTH : 0.11, bottom / height, 1 - top / height,
		bars ? 0.03 : 0.12);
}

static void write_script(struct chart *chart)
{
	bool bars = chart->least_vcpus == chart->most_vcpus;

	write_layout(chart, bars);
	fprintf(chart->script, "set title '%s%s' offset 0,-0.7\n",
		chart->rates ? "faults a second" : "seconds",
		chart->first->emulated ? " (emulated)" : "");
	for (enum panel panel = 0; panel < PANEL_COUNT; panel++) {
		double highest = write_points(chart, panel, panel == PANEL_IPIS && !bars ? 1 : 0);

		if (panel == PANEL_TIME ||
		    json_is_number(json_object_get(chart->first->json, "ipis")))
			(bars ? plot_bars : plot_lines)(chart, panel, highest);
		fputs("unset label\nset title 'IPIs'\n", chart->script);
	}
	fputs("unset multiplot\n", chart->script);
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
	if (chart.count) {
		write_script(&chart);
		printed = run_gnuplot(chart.script);
		svg = strstr(printed ?: "", "<svg");
	}
	fclose(chart.script);
	for (size_t i = 0; i < chart.count; i++)
		free(chart.curves[i].machine_name);
	strings_free(&chart.names);
	strings_free(&chart.headlines);
	if (!svg) {
		free(printed);
		return error_set(error,
				 "gnuplot could not draw a chart; Debian has it in gnuplot-nox");
	}
	fputs(svg, stream);
	free(printed);
	return 0;
}

int chart_write_first(const struct report *report, FILE *stream, struct error *error)
{
	long start = ftell(stream);
	int failed = 0;

	for (struct table table = { .report = report }; table_next(&table);)
		for (size_t row = 0; !failed && ftell(stream) == start && row < table.row_count;
		     row++)
			if (!table.rows[row]->error)
				failed = chart_write(&table, table.rows[row], stream, error);
	if (!failed && ftell(stream) == start)
		return error_set(error, "no point has a time, so there is no chart to save");
	return failed;
}
